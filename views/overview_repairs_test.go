package views

import (
	"strings"
	"testing"

	"example.com/watchbill/internal/fleet"
)

func TestAHealthyFleetIsNotCalmWhileItsRepairsCannotBeDecided(t *testing.T) {
	healthy := []fleet.Tally{{Health: fleet.Healthy, Count: 10}}
	lost := fleet.Page[fleet.Coverage]{Total: 1, Items: []fleet.Coverage{{ClusterName: "shop", GroupName: "workers", Lost: true}}}
	stop := &fleet.WriteStop{By: fleet.Actor{Name: "a private name"}, Reason: "a private reason"}
	for _, c := range []struct {
		summary        fleet.RepairSummary
		overview, wall string
	}{
		{fleet.RepairSummary{Held: 7, Incidents: []fleet.Incident{{Title: "Zone x"}}}, "1 incident holds 7 repairs.", "Zone x"},
		{fleet.RepairSummary{LostGates: lost}, "1 group has lost its repair gate.", "workers of shop"},
		{fleet.RepairSummary{WriteStop: stop}, "Every write is stopped.", "Writes stopped"},
	} {
		if got := (Overview{Tallies: healthy, Repairs: c.summary}).headline(); got != c.overview {
			t.Errorf("the overview says %q, want %q", got, c.overview)
		}
		var wall strings.Builder
		if err := KioskBoard(fleet.Board{Tallies: healthy, RepairSummary: c.summary}).Render(t.Context(), &wall); err != nil {
			t.Fatal(err)
		}
		if html := wall.String(); !strings.Contains(html, c.wall) || strings.Contains(html, "All is well") || strings.Contains(html, "private") {
			t.Errorf("want a wall that shows %q, is not calm and names nobody: %s", c.wall, html)
		}
	}
}
