package capi

import (
	"strings"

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
