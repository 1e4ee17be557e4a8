package command

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"example.com/watchbill/internal/app/config"
	"example.com/watchbill/providers"
)

func manualPage(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("../../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// collectKeys adds the YAML keys of a type, at any depth.
func collectKeys(t reflect.Type, keys map[string]bool) map[string]bool {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() == reflect.Struct {
		for key, inner := range config.Keys(t) {
			keys[key] = true
			collectKeys(inner, keys)
		}
	}
	return keys
}

func names(page, key string) bool {
	return regexp.MustCompile("[`.{ ]" + key + "[`.:]").MatchString(page)
}

func TestTheManualHasEveryConfigKeyAndNoOther(t *testing.T) {
	reference := manualPage(t, "configuration.md")
	withLinked := reference
	for _, link := range regexp.MustCompile(`\]\(([\w/-]+\.md)`).FindAllStringSubmatch(reference, -1) {
		withLinked += manualPage(t, link[1])
	}
	for key := range config.Keys(reflect.TypeFor[config.Config]()) {
		if !strings.Contains(reference, "`"+key) {
			t.Errorf("configuration.md lacks the top-level key %s", key)
		}
	}
	keys := collectKeys(reflect.TypeFor[config.Config](), map[string]bool{})
	for key := range keys {
		if !names(withLinked, key) {
			t.Errorf("neither configuration.md nor a page that it links to names %s", key)
		}
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `(?:\\w+\\.)*(\\w+)`").FindAllStringSubmatch(reference, -1) {
		if !keys[row[1]] {
			t.Errorf("configuration.md describes %s, which is no key", row[1])
		}
	}

	_, example, _ := strings.Cut(reference, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	var cfg config.Config
	if err := errors.Join(config.Decode([]byte(example), &cfg), cfg.Check()); err != nil || len(cfg.Teams) == 0 {
		t.Errorf("the example: %v", err)
	}
}

func TestEachProvidersPageHasItsKeys(t *testing.T) {
	for _, vendor := range vendors {
		link := regexp.MustCompile("\\[`" + vendor.Name + "`\\]\\((.+?)\\)").FindStringSubmatch(manualPage(t, "configuration.md"))
		if link == nil {
			t.Fatalf("configuration.md has no link for %s", vendor.Name)
		}
		page := manualPage(t, link[1])
		_, _ = vendor.Open(providers.Options{Decode: func(settings any) error {
			for key := range config.Keys(reflect.TypeOf(settings).Elem()) {
				if !names(page, key) {
					t.Errorf("%s lacks %s", link[1], key)
				}
			}
			return errors.New("only the keys were wanted")
		}})
	}
}
