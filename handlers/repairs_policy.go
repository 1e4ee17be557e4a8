package handlers

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/repairs"
	"example.com/watchbill/internal/service/repair"
	"example.com/watchbill/views"
)

// policyTarget reads a query, which without a target means the scope's first team.
func (h Repairs) policyTarget(scope auth.Scope, query url.Values) repairs.PolicyTarget {
	target := repairs.PolicyTarget{Team: query.Get("team"), Cluster: query.Get("cluster"), Group: query.Get("group")}
	if target == (repairs.PolicyTarget{}) {
		target.Team = fleet.Unowned
		if teams := h.Mirror.Teams(scope); len(teams) > 0 {
			target.Team = teams[0].Name
		}
	}
	return target
}

func (h Repairs) policy(ctx context.Context, r Request) (_ views.Page, err error) {
	scope := r.Caller.Scope
	p := views.RepairPolicy{Entry: r.Result.Entry, Scope: scope, Teams: h.Mirror.Teams(scope)}
	if p.Setting, p.Inherited, err = h.Repair.Setting(ctx, scope, h.policyTarget(scope, r.Query)); err != nil {
		return views.Page{}, err
	}
	p.All, err = h.Store.RepairSettings(ctx, scope)
	return views.Page{Title: "Repair policy", Body: views.RepairPolicyPage(p)}, err
}

// offerMerged has a form that met a conflict come back with the caller's changes laid over the present settings.
func offerMerged(c echo.Context, refusal error) {
	conflict, isConflict := errors.AsType[*repair.MergeConflict](refusal)
	if !isConflict {
		return
	}
	typed := c.Request().PostForm
	typed.Set("revision", conflict.Revision)
	for name, value := range conflict.Values {
		typed.Set(name, value)
	}
}

func savedKeeping(saved string, kept []string) string {
	if len(kept) == 0 {
		return saved
	}
	return saved + " What was changed while your form was open stays: " + strings.Join(kept, " ")
}

func (h Repairs) setPolicy(c echo.Context) error {
	target := h.policyTarget(Caller(c).Scope, c.QueryParams())
	wait, waitErr := postedNumber(c, "waitMinutes")
	attempts, attemptsErr := postedNumber(c, "maxAttempts")
	life, lifeErr := postedNumber(c, "approvalMinutes")
	if err := cmp.Or(waitErr, attemptsErr, lifeErr); err != nil {
		return Refuse(c, views.PolicyAddress("", target), err)
	}
	setting, err := h.Repair.SetPolicy(c.Request().Context(), Caller(c), target, repairs.Policy{
		Mode: repairs.Mode(c.FormValue("mode")), WaitMinutes: wait, MaxAttempts: attempts, ApprovalMinutes: life,
		MaxInFlight: repairs.Bound(c.FormValue("maxInFlight")), MaxUnhealthy: repairs.Bound(c.FormValue("maxUnhealthy")),
	}, c.FormValue("revision"))
	if err != nil {
		offerMerged(c, err)
		return Refuse(c, views.PolicyAddress("", target), err)
	}
	Flash(c, savedKeeping("The policy is saved.", setting.Kept))
	return Redirect(c, views.PolicyAddress("", setting.PolicyTarget))
}

func (h Repairs) pause(pause bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		target := h.policyTarget(Caller(c).Scope, c.QueryParams())
		setting, err := h.Repair.Pause(c.Request().Context(), Caller(c), target, pause, c.FormValue("reason"), c.FormValue("revision"))
		if err != nil {
			return Refuse(c, views.PolicyAddress("", target), err)
		}
		return Redirect(c, views.PolicyAddress("", setting.PolicyTarget))
	}
}

func (h Repairs) fleetLimits(ctx context.Context, r Request) (views.Page, error) {
	limits, err := h.Store.FleetLimits(ctx)
	body := views.FleetLimitsPage(r.Caller.Scope, limits, h.Store.WriteStop(), r.Result.Entry)
	return views.Page{Title: "Fleet limits", Body: body}, err
}

func (h Repairs) setFleetLimits(c echo.Context) error {
	inFlight, inFlightErr := postedNumber(c, "maxInFlight")
	failures, failuresErr := postedNumber(c, "zoneFailures")
	err := cmp.Or(inFlightErr, failuresErr)
	if err != nil {
		return Refuse(c, views.FleetLimitsPath, err)
	}
	limits := repairs.FleetLimits{MaxInFlight: inFlight, ZoneFailures: failures}
	kept, err := h.Repair.SetFleetLimits(c.Request().Context(), Caller(c), limits, c.FormValue("revision"))
	if err != nil {
		offerMerged(c, err)
		return Refuse(c, views.FleetLimitsPath, err)
	}
	Flash(c, savedKeeping("The limits are saved.", kept))
	return Redirect(c, views.FleetLimitsPath)
}

func (h Repairs) stopWrites(stop bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		err := h.Change.StopWrites(c.Request().Context(), Caller(c), stop, c.FormValue("reason"), c.FormValue("revision"))
		if err != nil {
			return Refuse(c, views.FleetLimitsPath, err)
		}
		return Redirect(c, views.FleetLimitsPath)
	}
}

func (h Repairs) coverage(ctx context.Context, r Request) (_ views.Page, err error) {
	c := views.RepairCoverage{List: r.list()}
	c.Filter, err = coverageFilter(r.Query, lists.Paging{Cursor: r.Query.Get("cursor")}).Clean()
	if err != nil {
		return views.Page{}, err
	}
	if c.Fleet, err = h.fleetOf(ctx, r.Caller.Scope); err != nil {
		return views.Page{}, err
	}
	if c.Filter.Cluster != "" {
		c.ClusterName = h.Store.ClusterName(ctx, r.Caller.Scope, c.Filter.Cluster)
	}
	if c.Counts, err = h.Store.CoverageCounts(ctx, r.Caller.Scope, c.Filter.Team); err != nil {
		return views.Page{}, err
	}
	c.Page, err = h.Store.Coverage(ctx, r.Caller.Scope, c.Filter)
	return views.Page{Title: "Repair coverage", Body: views.RepairCoveragePage(c)}, err
}

func (h Repairs) acceptLoss(c echo.Context) error {
	cluster, group := c.FormValue("cluster"), c.FormValue("group")
	accepted, err := h.Repair.AcceptLoss(c.Request().Context(), Caller(c), cluster, group, c.FormValue("revision"))
	if err != nil {
		return err
	}
	Flash(c, accepted.GroupName+" of "+accepted.ClusterName+" is no longer flagged.")
	return Redirect(c, views.CoveragePath)
}
