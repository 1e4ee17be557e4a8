package kbcloud_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/faults"
	"example.com/watchbill/providers/kbcloud"
	"example.com/watchbill/providers/kbcloud/sim"
	pt "example.com/watchbill/providers/providertest"
)

var releases = []sim.Release{sim.Release22, sim.Release23}

// watched lets a test see every record that the adapter puts, and not only the last.
type watched struct {
	providers.Provider
	see func(fleet.Cluster)
}

func (w watched) Watch(ctx context.Context, sink providers.Sink) {
	w.Provider.Watch(ctx, watchedSink{sink.(*pt.Sink), w.see})
}

type watchedSink struct {
	*pt.Sink
	see func(fleet.Cluster)
}

func (s watchedSink) Put(source string, records ...fleet.Record) {
	s.Sink.Put(source, records...)
	for _, record := range records {
		if cluster, isCluster := record.(fleet.Cluster); isCluster {
			s.see(s.Stored(cluster.Ref()).(fleet.Cluster))
		}
	}
}

func (s watchedSink) Replace(source string, list func(put func(...fleet.Record)) error) error {
	return s.Sink.Replace(source, func(put func(...fleet.Record)) error {
		return list(func(records ...fleet.Record) {
			put(records...)
			s.Put(source, records...)
		})
	})
}

// fleetOf opens a connection to databases that are tagged with their project. It fails the test as soon as the
// mirror has one with a wrong project or tag, or takes one from its team. awaitPolls lets some more polls pass.
func fleetOf(t *testing.T, s *sim.Server) (c *pt.Conn, awaitPolls func()) {
	for _, db := range upstream[listed](&pt.Conn{T: t, Setup: pt.Setup{Upstream: s}}, "/clusters").Items {
		project, _, _ := strings.Cut(db.Name, "-")
		check(t, s.SetTags(db.Name, "team="+project))
	}
	var placed sync.Map
	var report sync.Once
	see := func(db fleet.Cluster) {
		project, _, _ := strings.Cut(db.Name, "-")
		_, wasPlaced := placed.Load(db.UID)
		switch {
		case db.OperatorsOnly && !wasPlaced:
		case !db.OperatorsOnly && db.Project == project && db.Labels["team"] == project:
			placed.Store(db.UID, true)
		default:
			report.Do(func() { t.Errorf("the mirror has %+v, for operators only: %v", db.Identity, db.OperatorsOnly) })
		}
	}
	definition := kbcloud.Definition
	definition.Open = func(options providers.Options) (providers.Provider, error) {
		provider, err := kbcloud.Definition.Open(options)
		return watched{provider, see}, err
	}
	var polls atomic.Int64
	setup := pt.InMemory(t, definition, intercepted{s, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/clusters") {
			polls.Add(1)
		}
		s.ServeHTTP(w, r)
	}})
	c = pt.Open(t, setup)
	return c, func() {
		enough := polls.Load() + 4
		c.Await("more polls", func() bool { return polls.Load() >= enough })
	}
}

func TestADatabaseKeepsItsProjectAndTags(t *testing.T) {
	t.Parallel()
	for _, release := range releases {
		t.Run(string(release), func(t *testing.T) {
			t.Parallel()
			const databases = 110 // More than one poll reads in full, and than one call for tags takes.
			s := populated(t, sim.Options{Release: release}, databases)
			c, awaitPolls := fleetOf(t, s)
			awaitPolls()
			c.Restart()
			awaitPolls()

			s.Inject(faults.Fault{Match: func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/clusters/") }, Status: 500})
			c.Restart()
			awaitPolls()
			s.ClearFaults()

			s.Inject(faults.Fault{Path: "/clusterTags", Status: 500})
			awaitPolls()
			if state, _ := c.Sink.State(); (state == fleet.Down) != (release == sim.Release22) {
				t.Errorf("while tags cannot be read the connection is %s", state)
			}
			inTeams := slices.DeleteFunc(c.Clusters(), func(d *fleet.Detail) bool { return d.Team == "" })
			if len(inTeams) != databases {
				t.Errorf("%d databases are in a team", len(inTeams))
			}
		})
	}
}

func TestADatabaseIsInNoTeamUntilItsProjectIsKnown(t *testing.T) {
	t.Parallel()
	s := populated(t, sim.Options{Release: sim.Release22}, 4)
	s.Inject(faults.Fault{Path: "/clusters/" + mysql, Status: 500})
	s.Inject(faults.Fault{Path: "/clusters/" + redis + "/instances", Status: 500})
	c, awaitPolls := fleetOf(t, s)
	awaitPolls()
	if unread, halfRead := c.Cluster(mysql), c.Cluster(redis); !unread.OperatorsOnly || halfRead.Team != pt.Team {
		t.Fatalf("the mirror has %+v and %+v", unread.Cluster, halfRead.Cluster)
	}
	s.ClearFaults()
	c.Cluster(mysql, func(d *fleet.Detail) bool { return d.Team == pt.Team })
}

func TestLabelsFollowTheTags(t *testing.T) {
	t.Parallel()
	for _, release := range releases {
		c := open(t, sim.Options{Release: release})
		for _, tc := range []struct {
			tags []string
			want string
		}{
			{[]string{"tier=gold"}, "gold"},
			{[]string{"tier=silver", "tier=bronze", "tier=silver"}, "bronze,silver"},
			{nil, ""},
		} {
			check(t, vendor(c).SetTags(mysql, tc.tags...))
			c.Cluster(mysql, func(d *fleet.Detail) bool { return d.Labels["tier"] == tc.want })
		}
	}
}
