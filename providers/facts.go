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
