package mirror_test

import (
	"testing"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/store/storetest"
)

var (
	byProject = fleet.Team{Name: "red", Owns: []fleet.Rule{{Connection: "main", Project: "red"}}}
	catchAll  = fleet.Team{Name: "rest", Owns: []fleet.Rule{{Connection: "main"}}}
)

func TestAClusterWhoseProjectIsUnreadKeepsItsTeamAndGetsNoOther(t *testing.T) {
	byName := fleet.Team{Name: "wide", Owns: []fleet.Rule{{Connection: "main", Name: "wide-*"}}}
	in := func(name, project string) fleet.Cluster {
		c := cluster(name, "", "")
		c.Project = project
		c.ProjectUnread = project == ""
		c.OperatorsOnly = project == ""
		return c
	}
	s := storetest.Open(t)
	_, sink, stop := start(t, s, byProject, byName)
	list(sink, nil, in("old", "red"), in("wide-old", "red"), cluster("wide-stored-without-project", "", ""))
	stop()
	_, sink, _ = start(t, s, byProject, byName)
	for range 2 {
		list(sink, nil, in("old", ""), in("wide-old", ""), in("wide-new", ""), in("wide-stored-without-project", ""))
		for name, want := range map[string]string{"old": "red", "wide-old": "", "wide-new": "", "wide-stored-without-project": ""} {
			if c, err := s.Cache.Cluster(t.Context(), auth.Everything, fleet.ClusterID("main", name)); err != nil || c.Team != want {
				t.Errorf("%s is in team %q, want %q: %v", name, c.Team, want, err)
			}
		}
	}
}

func TestAClusterDeletedUnseenBelongsOnlyToATeamThatHasTheConnectionToItself(t *testing.T) {
	for want, teams := range map[bool][]fleet.Team{true: {catchAll}, false: {catchAll, byProject}} {
		m, _, _ := start(t, storetest.Open(t), teams...)
		if got := m.owners.ScopeOf(t.Context(), "main", catchAll.Name).Owns(fleet.Identity{UID: "unseen"}); got != want {
			t.Errorf("among %d teams the catch-all rule owns it: %v", len(teams), got)
		}
	}
}
