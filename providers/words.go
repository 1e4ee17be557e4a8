package providers

import (
	"slices"

	"example.com/watchbill/internal/model/fleet"
)

// Facts takes names and values in turn, and leaves out those without a value.
func Facts(pairs ...string) (list []fleet.Fact) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			list = append(list, fleet.Fact{Name: pair[0], Value: pair[1]})
		}
	}
	return list
}

// Checked is the finding of a check that ended with err. The advice is kept only if it failed.
func Checked(title string, err error, advice string) Finding {
	if err == nil {
		return Finding{Title: title}
	}
	return Finding{Title: title, Problem: err.Error(), Advice: advice}
}
