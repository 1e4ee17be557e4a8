package change

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

const keyBytes = 32

// Key encrypts the secrets of plans. It is kept outside the database and its backups.
type Key struct{ aead cipher.AEAD }

// LoadKey reads a file of 32 random bytes in base64, and makes it if there is none.
func LoadKey(path string) (Key, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		random := make([]byte, keyBytes)
		_, _ = rand.Read(random) // never fails
		text = base64.StdEncoding.AppendEncode(nil, random)
		// Renaming keeps a crash from leaving half a key.
		if err = os.WriteFile(path+".new", append(text, '\n'), 0o600); err == nil {
			err = os.Rename(path+".new", path)
		}
	}
	if err != nil {
		return Key{}, fmt.Errorf("encryption key: %w", err)
	}
	secret, err := base64.StdEncoding.DecodeString(strings.TrimSpace(providers.Text(text)))
	if err != nil || len(secret) != keyBytes {
		return Key{}, fmt.Errorf("encryption key: %s must hold %d bytes in base64, as `openssl rand -base64 32` prints", path, keyBytes)
	}
	block, _ := aes.NewCipher(secret) // the length is checked
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return Key{aead}, err
}

// secrets is the part of a plan that is stored only encrypted.
type secrets struct {
	Values form.Values  `json:"values"`
	Steps  []fleet.Step `json:"steps"`
}

// seal moves the values and every request body out of the readable plan.
func (k Key) seal(plan fleet.Plan, values form.Values) (store.SealedPlan, error) {
	plain, err := json.Marshal(secrets{values, plan.Steps})
	plan.Steps = slices.Clone(plan.Steps)
	for i := range plan.Steps {
		plan.Steps[i].Body = nil
	}
	return store.SealedPlan{Plan: plan, Sealed: k.aead.Seal(nil, nil, plain, []byte(plan.ID))}, err
}

func (k Key) open(plan fleet.Plan, sealed []byte) (fleet.Plan, form.Values, error) {
	plain, err := k.aead.Open(nil, nil, sealed, []byte(plan.ID))
	if err != nil {
		return plan, nil, err
	}
	var opened secrets
	err = json.Unmarshal(plain, &opened)
	plan.Steps = opened.Steps
	return plan, opened.Values, err
}
