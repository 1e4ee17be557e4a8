package views

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/screens"
)

func TestAStripHasItsSizeAndShowsEveryHealthThatIsThere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var team clusterCounts
		for health, n := range rapid.MapOfN(rapid.SampledFrom(fleet.Healths), rapid.IntRange(1, 10_000), 1, 6).Draw(t, "counts") {
			team.add(fleet.HealthCount{Health: health, Count: n})
		}
		cells := team.strip()
		for _, health := range fleet.Healths {
			if slices.Contains(cells, health) != (team.byHealth[health] > 0) || len(cells) != min(team.total, stripCells) {
				t.Fatalf("%v is drawn as %v", team.byHealth, cells)
			}
		}
	})
}

func TestAWallDoesNotLookHealthyWhileItsDataIsOld(t *testing.T) {
	board := screens.Board{Counts: []fleet.HealthCount{{Health: fleet.Healthy, Count: 10}}}
	if tone, _, _ := wallOf(board).verdict(); tone != fleet.Healthy {
		t.Errorf("a healthy fleet is %s", tone)
	}
	board.Silent = []fleet.Connection{{Name: "management"}}
	if tone, _, _ := wallOf(board).verdict(); tone != fleet.Unknown {
		t.Errorf("with a silent connection it is %s", tone)
	}
}
