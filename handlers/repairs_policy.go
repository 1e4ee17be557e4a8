package handlers

import (
	"cmp"
	"context"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/views"
)

// policyTarget reads the query, which without a target means the caller's first team.
func (h Repairs) policyTarget(c echo.Context) fleet.PolicyTarget {
	target := fleet.PolicyTarget{Team: c.QueryParam("team"), Cluster: c.QueryParam("cluster"), Group: c.QueryParam("group")}
	if target == (fleet.PolicyTarget{}) {
		target.Team = fleet.Unowned
		if teams := h.Mirror.Teams(Caller(c).Scope); len(teams) > 0 {
			target.Team = teams[0].Name
		}
	}
	return target
}

func (h Repairs) showPolicy(c echo.Context, refusal error) error {
	ctx, scope := c.Request().Context(), Caller(c).Scope
	return answerRefusal(c, refusal, func(entry views.Entry) (_ views.Page, err error) {
		p := views.RepairPolicy{Entry: entry, Scope: scope, Teams: h.Mirror.Teams(scope)}
		if p.RepairSetting, p.Inherited, err = h.Repair.Setting(ctx, scope, h.policyTarget(c)); err != nil {
			return views.Page{}, err
		}
		p.All, err = h.Store.RepairSettings(ctx, scope)
		return views.Page{Title: "Repair policy", Body: views.RepairPolicyPage(p)}, err
	})
}

func (h Repairs) setPolicy(c echo.Context) error {
	wait, waitErr := postedNumber(c, "waitMinutes")
	attempts, attemptsErr := postedNumber(c, "maxAttempts")
	life, lifeErr := postedNumber(c, "approvalMinutes")
	if err := cmp.Or(waitErr, attemptsErr, lifeErr); err != nil {
		return h.showPolicy(c, err)
	}
	setting, err := h.Repair.SetPolicy(c.Request().Context(), Caller(c), h.policyTarget(c), fleet.RepairPolicy{
		Mode: fleet.RepairMode(c.FormValue("mode")), WaitMinutes: wait, MaxAttempts: attempts, ApprovalMinutes: life,
		MaxInFlight: fleet.Bound(c.FormValue("maxInFlight")), MaxUnhealthy: fleet.Bound(c.FormValue("maxUnhealthy")),
	})
	if err != nil {
		return h.showPolicy(c, err)
	}
	Flash(c, "The policy is saved.")
	return Redirect(c, views.PolicyAddress("", setting.PolicyTarget))
}

func (h Repairs) pause(pause bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		setting, err := h.Repair.Pause(c.Request().Context(), Caller(c), h.policyTarget(c), pause, c.FormValue("reason"))
		if err != nil {
			return h.showPolicy(c, err)
		}
		return Redirect(c, views.PolicyAddress("", setting.PolicyTarget))
	}
}

func (h Repairs) showFleet(c echo.Context, refusal error) error {
	return answerRefusal(c, refusal, func(entry views.Entry) (views.Page, error) {
		limits, err := h.Store.FleetLimits(c.Request().Context())
		return views.Page{Title: "Fleet limits", Body: views.FleetLimitsPage(Caller(c).Scope, limits, h.Store.WriteStop(), entry)}, err
	})
}

func (h Repairs) setFleetLimits(c echo.Context) error {
	inFlight, inFlightErr := postedNumber(c, "maxInFlight")
	failures, failuresErr := postedNumber(c, "zoneFailures")
	err := cmp.Or(inFlightErr, failuresErr)
	if err == nil {
		err = h.Repair.SetFleetLimits(c.Request().Context(), Caller(c), fleet.FleetLimits{MaxInFlight: inFlight, ZoneFailures: failures})
	}
	if err != nil {
		return h.showFleet(c, err)
	}
	Flash(c, "The limits are saved.")
	return Redirect(c, views.FleetLimitsPath)
}

func (h Repairs) stopWrites(stop bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := h.Change.StopWrites(c.Request().Context(), Caller(c), stop, c.FormValue("reason")); err != nil {
			return h.showFleet(c, err)
		}
		return Redirect(c, views.FleetLimitsPath)
	}
}

func (h Repairs) coverage(ctx context.Context, r Request) (_ views.Page, err error) {
	c := views.RepairCoverage{List: r.list()}
	c.Filter, err = coverageFilter(r.Query, fleet.Paging{Cursor: r.Query.Get("cursor")}).Clean()
	if err != nil {
		return views.Page{}, err
	}
	if c.Fleet, err = h.fleetOf(ctx, r.Caller.Scope); err != nil {
		return views.Page{}, err
	}
	if c.Counts, err = h.Store.CoverageCounts(ctx, r.Caller.Scope, c.Filter.Team); err != nil {
		return views.Page{}, err
	}
	c.Page, err = h.Store.Coverage(ctx, r.Caller.Scope, c.Filter)
	return views.Page{Title: "Repair coverage", Body: views.RepairCoveragePage(c)}, err
}

func (h Repairs) acceptLoss(c echo.Context) error {
	accepted, err := h.Repair.AcceptLoss(c.Request().Context(), Caller(c), c.FormValue("cluster"), c.FormValue("group"))
	if err != nil {
		return err
	}
	Flash(c, accepted.GroupName+" of "+accepted.ClusterName+" is no longer flagged.")
	return Redirect(c, views.CoveragePath)
}
