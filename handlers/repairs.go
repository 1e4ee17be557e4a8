package handlers

import (
	"context"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/service/audit"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/internal/service/mirror"
	"example.com/watchbill/internal/service/repair"
	"example.com/watchbill/store"
	"example.com/watchbill/views"
)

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
			View:     h.queue,
			On:       []pubsub.Topic{pubsub.TopicRepair, pubsub.TopicFault, pubsub.TopicConnection},
			Personal: true,
		}),
		get("/:id", &Live{
			View: h.one,
			On:   []pubsub.Topic{pubsub.TopicRepair, pubsub.TopicAudit}, Personal: true,
			Touches: func(r Request, e pubsub.Event) bool { return e.ID == r.ID },
		}),
		get("/coverage", &Live{View: h.coverage, On: []pubsub.Topic{pubsub.TopicFault, pubsub.TopicConnection}}),
		page(".csv", h.export), page("/coverage.csv", h.exportCoverage),
		post("/coverage/accept", h.acceptLoss),
		post("/decisions", h.decideAll),
		page("/new", h.openRequest), post("/new", h.ask),
		get("/policy", &Live{View: h.policy, On: []pubsub.Topic{pubsub.TopicPolicy}}),
		post("/policy", h.setPolicy), post("/policy/pause", h.pause(true)), post("/policy/resume", h.pause(false)),
		get("/fleet", &Live{View: h.fleetLimits, On: []pubsub.Topic{pubsub.TopicPolicy}}),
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
func (h Repairs) Banner(_ context.Context, scope auth.Scope) (banner templ.Component, _ error) {
	if stop := h.Store.WriteStop(); stop != nil {
		banner = views.WriteStopBanner(*stop, scope.Can(auth.Administer, ""))
	}
	return banner, nil
}

// ClusterSection shows a cluster's repairs and policy on its page.
func (h Repairs) ClusterSection(ctx context.Context, r Request, cluster *fleet.Detail) (section templ.Component, err error) {
	if len(cluster.Members) == 0 && len(cluster.Gates) == 0 {
		return section, nil
	}
	c := views.ClusterRepairs{Detail: cluster}
	if c.Repairs, err = h.Store.Repairs(ctx, r.Caller.Scope, filters.Repairs{Cluster: cluster.ID, Paging: firstFew}); err != nil {
		return nil, err
	}
	if c.Coverage, err = h.Store.CoverageOf(ctx, cluster.ID); err != nil {
		return nil, err
	}
	c.Settings, err = h.Store.RepairSettingsOf(ctx, cluster.Team, cluster.ID)
	return views.ClusterRepairsSection(c), err
}

func (h Repairs) fleetOf(ctx context.Context, scope auth.Scope) (views.Fleet, error) {
	return console{h.Store, h.Mirror, h.Change}.fleetOf(ctx, scope)
}

func (h Repairs) one(ctx context.Context, r Request) (views.Page, error) {
	found, err := h.Store.Repair(ctx, r.Caller.Scope, r.ID)
	if err != nil {
		return views.Page{}, err
	}
	history, err := h.Store.AuditOf(ctx, r.Caller.Scope, found.ID)
	comment, _ := r.Result.Value.(refusedComment)
	shown := views.Repair{
		Repair: found, Can: repair.Abilities(r.Caller, found), Entry: r.Result.Entry,
		MayComment: audit.MayComment(r.Caller.Scope, found.Team), Comment: views.Entry(comment),
	}
	return views.Page{Title: "Repair of " + found.MemberName, Body: views.RepairPage(shown, history)}, err
}

// teamToBreak picks the first team in which the scope does more than look.
func (h Repairs) teamToBreak(scope auth.Scope) string {
	for _, team := range h.Mirror.Teams(scope) {
		if scope.Can(auth.Change, team.Name) || scope.Can(auth.DecideRepairs, team.Name) {
			return team.Name
		}
	}
	return ""
}

func (h Repairs) breakMember(c echo.Context) error {
	team := h.teamToBreak(Caller(c).Scope)
	if team == "" {
		return apperr.Errorf(apperr.Forbidden, "Your role only looks, so it cannot break anything.")
	}
	said, err := h.Break(team, c.FormValue("what") == "zone")
	if err != nil {
		return err
	}
	Flash(c, strings.TrimSpace(said)+" Its health check will notice in a moment.")
	return Redirect(c, views.RepairsPath)
}
