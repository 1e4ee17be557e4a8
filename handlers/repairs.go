package handlers

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/audit"
	"example.com/watchbill/internal/change"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/mirror"
	"example.com/watchbill/internal/repair"
	"example.com/watchbill/store"
	"example.com/watchbill/views"
)

// justEnded is how long a repair stays in the queue after its end, so that whoever approved it sees how it went.
const justEnded = 5 * time.Minute

// Repairs is the repair queue: its pages and its API.
type Repairs struct {
	Store  *store.Store
	Mirror *mirror.Mirror
	Change *change.Service
	Repair *repair.Service
	// Break, which only the demo has, fails one of a team's members or a whole zone, and says which.
	Break func(team string, wholeZone bool) (string, error)
}

// Routes lists the pages.
func (h Repairs) Routes() []Route {
	get := func(path string, live *Live) Route {
		return Route{Method: http.MethodGet, Path: views.RepairsPath + path, Live: live}
	}
	post := func(path string, handle echo.HandlerFunc) Route {
		return Route{Method: http.MethodPost, Path: views.RepairsPath + path, Handle: handle}
	}
	page := func(path string, handle echo.HandlerFunc) Route {
		return Route{Method: http.MethodGet, Path: views.RepairsPath + path, Handle: handle}
	}
	routes := []Route{
		get("", &Live{
			View:     func(ctx context.Context, r Request) (views.Page, error) { return h.queue(ctx, r, views.Entry{}, nil) },
			On:       []fleet.Topic{fleet.TopicRepair, fleet.TopicFault, fleet.TopicConnection},
			Personal: true,
		}),
		get("/:id", &Live{
			View: func(ctx context.Context, r Request) (views.Page, error) { return h.one(ctx, r, views.Entry{}) },
			On:   []fleet.Topic{fleet.TopicRepair, fleet.TopicAudit}, Personal: true,
			Touches: func(r Request, e fleet.Event) bool { return e.ID == r.ID },
		}),
		get("/coverage", &Live{View: h.coverage, On: []fleet.Topic{fleet.TopicFault, fleet.TopicConnection}}),
		page(".csv", h.export), page("/coverage.csv", h.exportCoverage),
		post("/coverage/accept", h.acceptLoss),
		post("/decisions", h.decideAll),
		page("/new", h.openRequest), post("/new", h.ask),
		page("/policy", func(c echo.Context) error { return h.showPolicy(c, nil) }),
		post("/policy", h.setPolicy), post("/policy/pause", h.pause(true)), post("/policy/resume", h.pause(false)),
		page("/fleet", func(c echo.Context) error { return h.showFleet(c, nil) }),
		post("/fleet", h.setFleetLimits), post("/fleet/stop", h.stopWrites(true)), post("/fleet/resume", h.stopWrites(false)),
	}
	for _, verb := range repair.Verbs {
		routes = append(routes, post("/:id/"+string(verb), func(c echo.Context) error { return h.decide(c, verb) }))
	}
	if h.Break != nil {
		routes = append(routes, post("/break", h.breakMember))
	}
	return routes
}

// Nav counts the repairs that wait for a person.
func (h Repairs) Nav() []Nav {
	link := views.NavLink{Title: "Repairs", Path: views.RepairsPath, Icon: views.IconRepairs, Key: "r"}
	return []Nav{{NavLink: link, Order: 40, Waiting: h.Store.RepairsWaiting}}
}

// Banner says that every write is stopped, while that is so.
func (h Repairs) Banner(_ context.Context, scope fleet.Scope) (banner templ.Component, _ error) {
	if stop := h.Store.WriteStop(); stop != nil {
		banner = views.WriteStopBanner(*stop, scope.Can(fleet.Administer, ""))
	}
	return banner, nil
}

// ClusterSection shows a cluster's repairs and policy on its page.
func (h Repairs) ClusterSection(ctx context.Context, r Request, cluster *fleet.Detail) (section templ.Component, err error) {
	if len(cluster.Members) == 0 && len(cluster.Gates) == 0 {
		return section, nil
	}
	c := views.ClusterRepairs{Detail: cluster}
	if c.Repairs, err = h.Store.Repairs(ctx, r.Caller.Scope, fleet.RepairFilter{Cluster: cluster.ID, Paging: firstFew}); err != nil {
		return nil, err
	}
	if c.Coverage, err = h.Store.CoverageOf(ctx, cluster.ID); err != nil {
		return nil, err
	}
	c.Settings, err = h.Store.RepairSettingsOf(ctx, cluster.Team, cluster.ID)
	return views.ClusterRepairsSection(c), err
}

func (h Repairs) fleetOf(ctx context.Context, scope fleet.Scope) (views.Fleet, error) {
	return console{h.Store, h.Mirror, h.Change}.fleetOf(ctx, scope)
}

func (h Repairs) queue(ctx context.Context, r Request, entry views.Entry, refused []string) (_ views.Page, err error) {
	filter, err := repairFilter(r.Query, fleet.Paging{Cursor: r.Query.Get("cursor")}).Clean()
	if err != nil {
		return views.Page{}, err
	}
	filter.Lone = filter.State == fleet.AnyOpen && filter.Incident == ""
	q := views.RepairQueue{List: r.list(), Filter: filter, Entry: entry, Refused: refused, MayBreak: h.Break != nil && h.teamToBreak(r.Caller.Scope) != ""}
	if err := h.load(ctx, r.Caller.Scope, &q); err != nil {
		return views.Page{}, err
	}
	for _, found := range slices.Concat(q.Page.Items, q.JustEnded) {
		q.Repairs = append(q.Repairs, views.Repair{Repair: found, Can: repair.Abilities(r.Caller, found), Back: r.Address})
	}
	return views.Page{Title: "Repairs", Body: views.RepairQueuePage(q), Scripts: []string{"js/repairs.js"}}, nil
}

func (h Repairs) load(ctx context.Context, scope fleet.Scope, q *views.RepairQueue) (err error) {
	now, filter := h.Store.Now(), q.Filter
	if q.Fleet, err = h.fleetOf(ctx, scope); err != nil {
		return err
	}
	if q.Page, err = h.Store.Repairs(ctx, scope, filter); err != nil {
		return err
	}
	if q.Trends, err = h.Store.RepairTrends(ctx, scope, filter.Team, views.TrendsBegin(now)); err != nil || filter.State != fleet.AnyOpen {
		return err
	}
	flagged := fleet.CoverageFilter{Team: filter.Team, Cluster: filter.Cluster, Mode: fleet.NeedingAttention, Paging: firstFew}
	if q.Flagged, err = h.Store.Coverage(ctx, scope, flagged); err != nil || filter.Cursor != "" {
		return err
	}
	if q.Incidents, err = h.Store.Incidents(ctx, scope, filter); err != nil || !filter.Lone {
		return err
	}
	q.JustEnded, err = h.Store.RepairsEndedSince(ctx, scope, filter, now.Add(-justEnded))
	// One may have ended between the two reads.
	q.JustEnded = slices.DeleteFunc(q.JustEnded, func(ended fleet.Repair) bool {
		return slices.ContainsFunc(q.Page.Items, func(open fleet.Repair) bool { return open.ID == ended.ID })
	})
	return err
}

func (h Repairs) one(ctx context.Context, r Request, entry views.Entry) (views.Page, error) {
	found, err := h.Store.Repair(ctx, r.Caller.Scope, r.ID)
	if err != nil {
		return views.Page{}, err
	}
	history, err := h.Store.AuditOf(ctx, r.Caller.Scope, found.ID)
	shown := views.Repair{Repair: found, Can: repair.Abilities(r.Caller, found), Entry: entry, MayComment: audit.MayComment(r.Caller.Scope, found.Team)}
	return views.Page{Title: "Repair of " + found.MemberName, Body: views.RepairPage(shown, history)}, err
}

// teamToBreak picks the first team in which the scope does more than look.
func (h Repairs) teamToBreak(scope fleet.Scope) string {
	for _, team := range h.Mirror.Teams(scope) {
		if scope.Can(fleet.Change, team.Name) || scope.Can(fleet.DecideRepairs, team.Name) {
			return team.Name
		}
	}
	return ""
}

func (h Repairs) breakMember(c echo.Context) error {
	team := h.teamToBreak(Caller(c).Scope)
	if team == "" {
		return fleet.Errorf(fleet.Forbidden, "Your role only looks, so it cannot break anything.")
	}
	said, err := h.Break(team, c.FormValue("what") == "zone")
	if err != nil {
		return err
	}
	Flash(c, strings.TrimSpace(said)+" Its health check will notice in a moment.")
	return Redirect(c, views.RepairsPath)
}
