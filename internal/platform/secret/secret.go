// Package secret encrypts what must be stored but not be readable from the database or its backups.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
)

const keyBytes = 32

// Key is an AES-256-GCM key.
type Key struct{ aead cipher.AEAD }

// Generate returns the text of a new key.
func Generate() string {
	random := make([]byte, keyBytes)
	_, _ = rand.Read(random) // never fails
	return base64.StdEncoding.EncodeToString(random)
}

// Parse reads a key's text.
func Parse(text string) (Key, error) {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != keyBytes {
		return Key{}, fmt.Errorf("a key is %d bytes in base64, as `openssl rand -base64 32` prints", keyBytes)
	}
	block, _ := aes.NewCipher(raw) // the length is checked
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return Key{aead}, err
}

// Seal encrypts a value for one owner, such as a plan's id, so that it cannot be moved to another row.
func (k Key) Seal(plain []byte, owner string) []byte {
	return k.aead.Seal(nil, nil, plain, []byte(owner))
}

// Open decrypts what Seal gave for the same owner.
func (k Key) Open(sealed []byte, owner string) ([]byte, error) {
	return k.aead.Open(nil, nil, sealed, []byte(owner))
}
