package objects

import (
	"strings"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/form"
)

func CountMachines(count int) string { return english.Count(count, "machine") }

// Sentence joins a statement to the server's words on it, if there are any.
func Sentence(statement, detail string) string {
	if detail == "" {
		return statement + "."
	}
	return statement + ": " + strings.TrimSuffix(detail, ".") + "."
}

// YesOrNo is the change of a setting that is on or off.
func YesOrNo(label string, yes bool) form.Change {
	if yes {
		return form.Change{Label: label, Before: "no", After: "yes"}
	}
	return form.Change{Label: label, Before: "yes", After: "no"}
}
