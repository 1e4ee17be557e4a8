package command

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/watchbill/internal/app/config"
	"example.com/watchbill/internal/platform/disk"
)

const (
	// originalsFolder, in FILE.d, holds the config and the credentials as simulate last made them.
	originalsFolder = "originals"
	originalConfig  = "config.yaml"
)

// simulatorFiles writes a simulator's config and credentials, but over none that a person has made or edited.
type simulatorFiles struct {
	config string
	// former are the originals of the run before, by name.
	former map[string][]byte
}

func (f simulatorFiles) credentials() string { return f.config + ".d" }
func (f simulatorFiles) originals() string   { return filepath.Join(f.credentials(), originalsFolder) }

func (f simulatorFiles) readOriginals() (map[string][]byte, error) {
	entries, err := os.ReadDir(f.originals())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := map[string][]byte{}
	for _, entry := range entries {
		if files[entry.Name()], err = os.ReadFile(filepath.Join(f.originals(), entry.Name())); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// write takes the config of a simulator that has put its credentials among the originals.
func (f simulatorFiles) write(cfg config.Config) error {
	text, err := yaml.Marshal(cfg)
	if err != nil {
		return err
	}
	text = []byte(strings.ReplaceAll(string(text), ".d/"+originalsFolder+"/", ".d/"))
	if err := disk.Write(filepath.Join(f.originals(), originalConfig), text); err != nil {
		return err
	}
	files, err := f.readOriginals()
	if err != nil {
		return err
	}
	// The config comes last, so that whoever waits for it finds the rest.
	delete(files, originalConfig)
	for name, content := range files {
		if err := f.place(name, filepath.Join(f.credentials(), name), content); err != nil {
			return err
		}
	}
	return f.place(originalConfig, f.config, text)
}

func (f simulatorFiles) place(name, path string, content []byte) error {
	if file, err := os.Stat(path); err == nil && !file.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file", path)
	}
	present, err := os.ReadFile(path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case bytes.Equal(present, content):
		return nil
	case len(present) == 0, bytes.Equal(present, f.former[name]):
		return disk.Write(path, content)
	}
	fmt.Printf("Kept %s, which is not as simulate left it. What would have been written is in %s\n",
		path, filepath.Join(f.originals(), name))
	return nil
}
