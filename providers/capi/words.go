package capi

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
)

var info, warning, danger = fleet.Info.Says, fleet.Warning.Says, fleet.Danger.Says

func machines(count int) string { return english.Count(count, "machine") }

// sentence joins a statement to the server's words on it, if there are any.
func sentence(statement, detail string) string {
	if detail == "" {
		return statement + "."
	}
	return statement + ": " + strings.TrimSuffix(detail, ".") + "."
}

func withFirst(text string, change func(rune) rune) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(change(first)) + text[size:]
}

func lowerFirst(text string) string { return withFirst(text, unicode.ToLower) }
func upperFirst(text string) string { return withFirst(text, unicode.ToUpper) }

// humanize turns a name such as "apiServerPort" or "podCIDR" into a label, keeping abbreviations.
func humanize(name string) string {
	var words []string
	runes, start := []rune(wordBreaks.Replace(name)), 0
	for i := 1; i <= len(runes); i++ {
		if i == len(runes) || runes[i] == ' ' || unicode.IsUpper(runes[i]) &&
			(!unicode.IsUpper(runes[i-1]) || i+2 < len(runes) && unicode.IsLower(runes[i+1]) && unicode.IsLower(runes[i+2])) {
			word := strings.TrimSpace(string(runes[start:i]))
			if known, ok := abbreviations[strings.ToLower(word)]; ok {
				word = known
			} else if capitals := strings.TrimSuffix(word, "s"); len(capitals) < 2 || strings.ToUpper(capitals) != capitals {
				word = strings.ToLower(word)
			}
			words, start = append(words, word), i
		}
	}
	return upperFirst(strings.Join(strings.Fields(strings.Join(words, " ")), " "))
}

// wordBreaks also keeps the capital that ends a unit from starting a word.
var wordBreaks = strings.NewReplacer("_", " ", "-", " ", "GiB", "Gib", "MiB", "Mib")

var abbreviations = map[string]string{
	"api": "API", "cidr": "CIDR", "cni": "CNI", "cpu": "CPU", "dns": "DNS", "gib": "GiB", "id": "ID", "ip": "IP",
	"mib": "MiB", "oidc": "OIDC", "ssh": "SSH", "uid": "UID", "url": "URL", "vpc": "VPC",
}
