package example_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var codeBlock = regexp.MustCompile("(?ms)^```\\w*\n(.*?)^```$")

func TestEveryCodeBlockOfTheGuideIsInThisPackage(t *testing.T) {
	var sources []string
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".go" {
			sources = append(sources, readText(t, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	guide := readText(t, "../../docs/adding-a-provider.md")
	blocks := codeBlock.FindAllStringSubmatch(guide, -1)
	if len(blocks) == 0 || 2*len(blocks) != strings.Count(guide, "```") {
		t.Fatalf("found %d code blocks, which are not all that the guide has", len(blocks))
	}
	for _, block := range blocks {
		code := block[1]
		if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, code) }) {
			t.Errorf("no file here has this block of the guide:\n%s", code)
		}
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}
