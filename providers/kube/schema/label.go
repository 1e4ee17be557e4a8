package schema

import (
	"strings"
	"unicode"

	"example.com/watchbill/internal/model/english"
)

// Humanize turns a name such as "apiServerPort" or "podCIDR" into a label, keeping abbreviations.
func Humanize(name string) string {
	var words []string
	runes := []rune(wordBreaks.Replace(name))
	start := 0
	for i := 1; i <= len(runes); i++ {
		if i == len(runes) || startsWord(runes, i) {
			words = append(words, spell(strings.TrimSpace(string(runes[start:i]))))
			start = i
		}
	}
	return english.UpperFirst(strings.Join(strings.Fields(strings.Join(words, " ")), " "))
}

func startsWord(runes []rune, i int) bool {
	if !unicode.IsUpper(runes[i]) {
		return runes[i] == ' '
	}
	endsAbbreviation := i+2 < len(runes) && unicode.IsLower(runes[i+1]) && unicode.IsLower(runes[i+2])
	return !unicode.IsUpper(runes[i-1]) || endsAbbreviation
}

// spell puts a word in lower case, unless it is an abbreviation or the plural of one.
func spell(word string) string {
	if known, ok := abbreviations[strings.ToLower(word)]; ok {
		return known
	}
	if capitals := strings.TrimSuffix(word, "s"); len(capitals) >= 2 && strings.ToUpper(capitals) == capitals {
		return word
	}
	return strings.ToLower(word)
}

// wordBreaks also keeps the capital that ends a unit from starting a word.
var wordBreaks = strings.NewReplacer("_", " ", "-", " ", "GiB", "Gib", "MiB", "Mib")

var abbreviations = map[string]string{
	"api": "API", "cidr": "CIDR", "cni": "CNI", "cpu": "CPU", "dns": "DNS", "gib": "GiB", "id": "ID", "ip": "IP",
	"mib": "MiB", "oidc": "OIDC", "ssh": "SSH", "uid": "UID", "url": "URL", "vpc": "VPC",
}
