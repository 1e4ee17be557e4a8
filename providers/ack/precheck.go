package ack

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// precheckType is the vendor's check before an upgrade of the control plane alone.
const precheckType = "MasterUpgrade"

type listedPrecheck struct {
	ID      string `json:"check_id"`
	Type    string
	Created timestamp `json:"created_at"`
}

type precheck struct {
	Status, Message string
	Finished        timestamp `json:"finished_at"`
	// Items are in groups. The vendor documents neither the groups' names nor an item's keys.
	Items map[string][]document `json:"check_items"`
}

func (c precheck) hasEnded() bool {
	return outcome(c.Status) != ops.StateRunning || !c.Finished.IsZero()
}

// objection says why a check that has ended did not pass, or nothing. Its status
// may tell only that it ran, so an item that is marked as a fault counts too.
func (c precheck) objection() string {
	const (
		mostFindings = 10
		longest      = 300
	)
	findings := c.faults()
	if len(findings) == 0 {
		if outcome(c.Status) == ops.StateSucceeded {
			return ""
		}
		return "It ended as " + cmp.Or(c.Status, "having no status") + ": " + cmp.Or(c.Message, "it gives no reason")
	}
	var shown []string
	for _, finding := range findings[:min(len(findings), mostFindings)] {
		if letters := []rune(finding); len(letters) > longest {
			finding = string(letters[:longest]) + "…"
		}
		shown = append(shown, strings.TrimSuffix(finding, "."))
	}
	if more := len(findings) - len(shown); more > 0 {
		shown = append(shown, "and "+english.Number(more)+" more")
	}
	return "It found " + english.Count(len(findings), "fault") + ". " + strings.Join(shown, "; ")
}

func (c precheck) faults() (findings []string) {
	for _, group := range slices.Sorted(maps.Keys(c.Items)) {
		for _, item := range c.Items[group] {
			marks := []string{group, item.text("level"), item.text("severity"), item.text("status"), item.text("result")}
			if slices.ContainsFunc(marks, marksFault) {
				findings = append(findings, describeFinding(item))
			}
		}
	}
	return findings
}

func marksFault(mark string) bool {
	mark = strings.ToLower(mark)
	return strings.HasPrefix(mark, "error") || strings.HasPrefix(mark, "fail") || mark == "critical"
}

// describeFinding gives an item whole if it has no message to be found.
func describeFinding(item document) string {
	name, message := item.text("name"), cmp.Or(item.text("message"), item.text("description"))
	switch {
	case message == "":
		return string(providers.JSON(item))
	case name == "":
		return message
	}
	return name + ": " + message
}
