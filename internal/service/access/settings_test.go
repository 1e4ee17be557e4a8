package access

import "testing"

func TestOnlyGoogleIsAskedForConsentByDefault(t *testing.T) {
	for _, c := range []struct{ issuer, prompt, want string }{
		{"https://accounts.google.com", "", "consent"},
		{"https://accounts.google.com", "select_account consent", "select_account consent"},
		{"https://id.example.com", "", ""},
	} {
		settings := Settings{OIDC: &SignOnSettings{Issuer: c.issuer, Prompt: c.prompt}}
		if got := settings.withDefaults().OIDC.Prompt; got != c.want {
			t.Errorf("%+v: the prompt is %q", c, got)
		}
	}
}
