// Package static embeds the stylesheets, scripts and icons, and serves them compressed.
package static

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"maps"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
)

//go:embed css js *.svg
var embedded embed.FS

type asset struct {
	plain      []byte
	compressed func() []byte
}

var assets = load()

// Version changes whenever any asset does. It is part of each URL, so browsers keep them for good.
var Version = fingerprint()

// Path is the address of an asset such as "js/main.js". "app.css" is every stylesheet, in order of name.
func Path(name string) string { return "/static/" + Version + "/" + name }

func load() map[string]asset {
	contents := map[string][]byte{}
	_ = fs.WalkDir(embedded, ".", func(name string, entry fs.DirEntry, _ error) error { // embedded files always read
		if !entry.IsDir() {
			content, _ := embedded.ReadFile(name)
			if path.Ext(name) == ".css" {
				name = "app.css"
			}
			contents[name] = append(contents[name], content...)
		}
		return nil
	})
	loaded := map[string]asset{}
	for name, content := range contents {
		loaded[name] = asset{content, sync.OnceValue(func() []byte { return compress(content) })}
	}
	return loaded
}

func compress(content []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(content) // a buffer takes everything
	_ = writer.Close()
	return compressed.Bytes()
}

func fingerprint() string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(assets)) {
		hash.Write(assets[name].plain)
	}
	return hex.EncodeToString(hash.Sum(nil)[:5])
}

// Serve writes an asset, and reports whether there is one of that name.
func Serve(w http.ResponseWriter, r *http.Request, version, name string) bool {
	found, exists := assets[name]
	if !exists {
		return false
	}
	header := w.Header()
	header.Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	header.Set("Vary", "Accept-Encoding")
	header.Set("Cache-Control", "no-cache")
	if version == Version {
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	content := found.plain
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		content = found.compressed()
	}
	_, _ = w.Write(content) // the browser has gone if this fails
	return true
}
