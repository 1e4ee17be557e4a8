package nubes

import (
	"regexp"
	"strings"

	"example.com/watchbill/internal/model/form"
)

const (
	maxMessage  = 1000
	secretWords = `password|passwd|secret|token|kubeconfig|(?:private|secret|api)_?key`
)

var (
	secretCode     = regexp.MustCompile(`(?i)(?:` + secretWords + `)$`)
	labelledSecret = regexp.MustCompile(`(?i)((?:` + secretWords + `|пароль)["']?\s*[=:]\s*|bearer\s+)(?:"[^"]*"|'[^']*'|\S+)`)
	urlPassword    = regexp.MustCompile(`(://[^/\s:@]*:)[^\s@]+@`)
)

// isSecret does not rest on the flag alone, whose wire name is unconfirmed.
func (p param) isSecret() bool {
	if len(p.Members) > 0 {
		return false
	}
	return p.Sensitive.isTrue() || p.kind() == kindText && secretCode.MatchString(p.Code) && p.refersTo() == 0 && p.ValueList.items() == nil
}

// isMask recognises what the API shows in place of a write-only value.
func isMask(text string) bool { return len(text) >= 3 && strings.Trim(text, "*•●") == "" }

// redact makes the vendor's free text fit to keep: short, and without the given
// secrets or anything that is labelled as one.
func redact(text string, secrets ...string) string {
	for _, secret := range secrets {
		quoted := jsonText([]string{secret})
		text = strings.NewReplacer(secret, form.Mask, quoted[2:len(quoted)-2], form.Mask).Replace(text)
	}
	text = urlPassword.ReplaceAllString(labelledSecret.ReplaceAllString(text, "${1}"+form.Mask), "${1}"+form.Mask+"@")
	if runes := []rune(text); len(runes) > maxMessage {
		return string(runes[:maxMessage]) + "…"
	}
	return text
}
