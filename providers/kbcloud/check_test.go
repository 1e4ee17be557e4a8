package kbcloud_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/faults"
	"example.com/watchbill/providers/kbcloud"
	"example.com/watchbill/providers/kbcloud/sim"
	pt "example.com/watchbill/providers/providertest"
)

func TestCheckNamesTheReleaseAndWhatItLacks(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		release   sim.Release
		databases int
		forbidden string
		want      string
		fails     bool
	}{
		{release: sim.Release23, databases: 1, want: "release 2.3 or later"},
		{release: sim.Release23, want: "release 2.3 or later"},
		{release: sim.Release22, databases: 1, want: "release 2.2. Its listing has no projects"},
		{release: sim.Release22, want: "release 2.1 or later. More can be told"},
		{release: sim.Release21, databases: 1, want: "release 2.1. It cannot take an instance offline"},
		{release: sim.Release20, databases: 1, want: "release 2.0 or older It has no call for tasks", fails: true},
		{release: sim.Release22, databases: 1, forbidden: "/clusterTags", want: "must be able to read them", fails: true},
		{release: sim.Release23, databases: 1, forbidden: "/tasks", want: "may list tasks", fails: true},
	} {
		s := populated(t, sim.Options{Release: tc.release}, tc.databases)
		if tc.forbidden != "" {
			s.Inject(faults.Fault{Path: tc.forbidden, Status: 403})
		}
		provider, err := pt.InMemory(t, kbcloud.Definition, s).Provider()
		check(t, err)
		findings := provider.(providers.Checker).Check(t.Context())
		fails := slices.ContainsFunc(findings, func(f providers.Finding) bool { return f.Problem != "" })
		if !strings.Contains(fmt.Sprint(findings), tc.want) || fails != tc.fails {
			t.Errorf("%+v gives %v", tc, findings)
		}
	}
}
