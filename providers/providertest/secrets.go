package providertest

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
)

// TypedSecrets lists the secrets that were entered in a form.
func TypedSecrets(f *form.Field) (secrets []string) {
	f.Walk(func(field *form.Field) bool {
		if field.Type == form.Secret && field.IsSet() {
			secrets = append(secrets, field.Text())
		}
		return true
	})
	return secrets
}

// CheckSecretsAbsent fails the test if the text holds one of the secrets, as it is or encoded.
func CheckSecretsAbsent[T ~string | ~[]byte](t *testing.T, where string, text T, secrets []string) {
	t.Helper()
	for _, secret := range secrets {
		inJSON := strings.Trim(string(providers.JSON(secret)), `"`)
		spellings := []string{secret, inJSON, base64.StdEncoding.EncodeToString([]byte(secret))}
		if secret != "" && slices.ContainsFunc(spellings, func(spelling string) bool { return strings.Contains(string(text), spelling) }) {
			t.Errorf("the secret %q is in %s", secret, where)
		}
	}
}
