package handlers

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/change"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/views"
)

// Policy shows the rules for changes, and lets people choose when a change starts.
// The rules are edited, and many clusters changed, through Watchbill's own actions.
type Policy struct{ Change *change.Service }

// Routes lists its pages.
func (h Policy) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "/policy", Live: &Live{View: h.view, On: []fleet.Topic{fleet.TopicPolicy}}},
		{Method: http.MethodGet, Path: "/many", Handle: h.chooseTeam},
		{Method: http.MethodPost, Path: views.OperationPath(":id") + "/override", Handle: h.override},
	}
}

// Nav puts the page in the account menu.
func (Policy) Nav() []Nav {
	return []Nav{{NavLink: views.NavLink{Title: "Policy for changes", Path: "/policy", Icon: views.IconLock}, Order: 25, InMenu: true}}
}

// Resources adds its part of the API.
func (h Policy) Resources(api *API) {
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/policies", Summary: "List the floor and each team's rules for changes"},
		func(ctx context.Context, caller fleet.Caller, _ *struct{}) (fleet.Page[fleet.Policy], error) {
			policies, err := h.Change.Policies(ctx, caller.Scope)
			return WholeList(policies), err
		})
	Resource(api, Endpoint{Method: http.MethodGet, Path: "/actions", Summary: "List Watchbill's own actions: editing policy, and changing many clusters"},
		func(_ context.Context, caller fleet.Caller, _ *struct{}) (fleet.Page[fleet.Action], error) {
			return WholeList(h.Change.ConnectionActions(caller.Scope, fleet.Builtin)), nil
		})
	Resource(api, Endpoint{Method: http.MethodPost, Path: "/operations/{id}/override", Summary: "Start a change before its time, as an emergency"},
		func(ctx context.Context, caller fleet.Caller, in *WithReason) (fleet.Operation, error) {
			return h.Change.Override(ctx, caller, change.Ref{ID: in.ID}, in.Why())
		})
}

// ownActions gives the id of one of Watchbill's own actions for each team in which the scope may use it.
func (h Policy) ownActions(scope fleet.Scope, name string) map[string]fleet.ActionID {
	ids := map[string]fleet.ActionID{}
	for _, action := range h.Change.ConnectionActions(scope, fleet.Builtin) {
		if action.Name == name {
			ids[action.ID.Target().Team] = action.ID
		}
	}
	return ids
}

func (h Policy) view(ctx context.Context, r Request) (views.Page, error) {
	policies, err := h.Change.Policies(ctx, r.Caller.Scope)
	return views.Page{Title: "Policy for changes", Body: views.PolicyPage(policies, h.ownActions(r.Caller.Scope, fleet.EditPolicy))}, err
}

func (h Policy) chooseTeam(c echo.Context) error {
	ids, values := h.ownActions(Caller(c).Scope, fleet.ChangeMany), map[string]any{"search": c.QueryParam("q")}
	for team, id := range ids {
		if len(ids) == 1 || team != "" && team == c.QueryParam("team") {
			return Redirect(c, views.ActionAddress(id, values))
		}
	}
	return Render(c, http.StatusOK, views.Page{Title: "Change many clusters", Body: views.ManyPage(ids, values)})
}

// PlanSection asks when the change should start.
func (h Policy) PlanSection(ctx context.Context, plan fleet.Plan, entry views.Entry) (templ.Component, error) {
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
	zone, err := time.LoadLocation(strings.TrimSpace(inputs.Get("zone")))
	if err != nil {
		return fleet.Invalidf("/zone", "There is no time zone of this name. Write it as in Europe/Berlin.")
	}
	if submission.RunAt, err = fleet.LocalTime(inputs.Get("runAt"), zone); err != nil {
		return fleet.Invalidf("/runAt", "Enter a date and a time.")
	}
	return nil
}

// OperationSection says when a waiting change starts, and offers admins the emergency override.
func (Policy) OperationSection(_ context.Context, r Request, op fleet.Operation) (templ.Component, error) {
	return views.Timing(op, change.Abilities(r.Caller, op).Override), nil
}

func (h Policy) override(c echo.Context) error {
	_, err := h.Change.Override(c.Request().Context(), Caller(c), change.Ref{ID: c.Param("id")}, c.FormValue("emergency"))
	if known, is := errors.AsType[*fleet.Error](err); is && known.Code == fleet.Invalid {
		return fleet.Errorf(fleet.Invalid, "%s Go back to try again.", known.Message)
	} else if err != nil {
		return err
	}
	return Redirect(c, views.OperationPath(c.Param("id")))
}
