package handlers

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/views"
)

// Policy shows the rules for changes, and lets people choose when a change starts.
// The rules are edited, and many clusters changed, through Watchbill's own actions.
type Policy struct{ Change *change.Service }

// Routes lists its pages.
func (h Policy) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "/policy", Live: &Live{View: h.view, On: []pubsub.Topic{pubsub.TopicPolicy}}},
		{Method: http.MethodGet, Path: "/many", Handle: h.chooseTeam},
	}
}

// Nav puts the page in the account menu.
func (Policy) Nav() []Nav {
	return []Nav{{NavLink: views.NavLink{Title: "Policy for changes", Path: "/policy", Icon: views.IconLock}, Order: 25, InMenu: true}}
}

// Resources adds its part of the API.
func (h Policy) Resources(api *API) {
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/policies", Summary: "List the floor and each team's rules for changes"},
		func(ctx context.Context, caller auth.Caller, _ *struct{}) (lists.Page[policies.Policy], error) {
			policies, err := h.Change.Policies(ctx, caller.Scope)
			return WholeList(policies), err
		})
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/actions", Summary: "List Watchbill's own actions: editing policy, and changing many clusters"},
		func(_ context.Context, caller auth.Caller, _ *struct{}) (lists.Page[fleet.Action], error) {
			return WholeList(h.Change.ConnectionActions(caller.Scope, ops.Builtin)), nil
		})
}

// ownActions gives the id of one of Watchbill's own actions for each team in which the scope may use it.
func (h Policy) ownActions(scope auth.Scope, name string) map[string]fleet.ActionID {
	ids := map[string]fleet.ActionID{}
	for _, action := range h.Change.ConnectionActions(scope, ops.Builtin) {
		if action.Name == name {
			ids[action.ID.Target().Team] = action.ID
		}
	}
	return ids
}

func (h Policy) view(ctx context.Context, r Request) (views.Page, error) {
	policies, err := h.Change.Policies(ctx, r.Caller.Scope)
	return views.Page{Title: "Policy for changes", Body: views.PolicyPage(policies, h.ownActions(r.Caller.Scope, ops.EditPolicy))}, err
}

func (h Policy) chooseTeam(c echo.Context) error {
	ids, values := h.ownActions(Caller(c).Scope, ops.ChangeMany), map[string]any{"search": c.QueryParam("q")}
	for team, id := range ids {
		if len(ids) == 1 || team != "" && team == c.QueryParam("team") {
			return Redirect(c, views.ActionAddress(id, values))
		}
	}
	return Render(c, http.StatusOK, views.Page{Title: "Change many clusters", Body: views.ManyPage(ids, values)})
}

// PlanSection asks when the change should start.
func (h Policy) PlanSection(ctx context.Context, plan ops.Plan, entry views.Entry) (templ.Component, error) {
	if err := h.Change.CheckPolicyPlan(ctx, &plan); apperr.CodeOf(err) == apperr.Conflict {
		return views.OutdatedPolicyPlan(plan, err.Error()), nil
	}
	if plan.NeverWaits && len(plan.Parts) == 0 {
		return nil, nil
	}
	soonest, inWindow, err := h.Change.Openings(ctx, plan)
	return views.When(soonest, inWindow, entry), err
}

// ReadSubmission reads what PlanSection asked.
func (Policy) ReadSubmission(inputs url.Values, submission *change.Submission) error {
	submission.InWindow = inputs.Get("when") == views.WhenWindow
	if inputs.Get("when") != views.WhenTime {
		return nil
	}
	name := strings.TrimSpace(inputs.Get("zone"))
	if name == "" {
		return apperr.Invalidf("/zone", "Say which time zone this time is in, such as Europe/Berlin or UTC.")
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return apperr.Invalidf("/zone", "There is no time zone of this name. Write it as in Europe/Berlin.")
	}
	if submission.RunAt, err = policies.LocalTime(inputs.Get("runAt"), zone); err != nil {
		return apperr.Invalidf("/runAt", "Enter a date and a time.")
	}
	return nil
}
