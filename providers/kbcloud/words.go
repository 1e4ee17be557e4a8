package kbcloud

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
)

var info, warning, danger = fleet.Info.Says, fleet.Warning.Says, fleet.Danger.Says

func decimal(n float64) string { return form.Format(math.Round(n*100) / 100) }

func gib(n float64) string { return decimal(n) + " GiB" }

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05") + " UTC" }

func (c class) title() string {
	title := decimal(c.CPU) + " CPU, " + gib(c.Memory)
	if c.ClassType != "" && c.ClassType != "general" {
		title += ", " + c.ClassType
	}
	return title
}

const presentShape = "The present size"

// shape says what a component is made of, such as "core: 2 × (1 CPU, 2 GiB), with 20 GiB of storage each".
func (s *state) shape(c component) string {
	parts := mapped(c.groups(), func(t template) string {
		return fmt.Sprintf("%s: %d × (%s)", cmp.Or(t.Name, c.Type), t.Replicas, s.class(c, t).title())
	})
	return strings.Join(parts, ", ") + when(c.Shards > 1, " in each of "+english.Count(c.Shards, "shard")) +
		when(len(c.Volumes) > 0, ", with "+gib(c.storageGiB())+" of storage each")
}

// when is the text if the condition holds, and otherwise nothing.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
