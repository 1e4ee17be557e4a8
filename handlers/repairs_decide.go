package handlers

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/service/repair"
	"example.com/watchbill/views"
)

var repairDone = map[repair.Verb]string{
	repair.Approve:  "Approved the repair of %s.",
	repair.Reject:   "Rejected the repair of %s.",
	repair.Keep:     "Kept %s for debugging.",
	repair.Snooze:   "Snoozed the repair of %s.",
	repair.Reopen:   "Put the repair of %s back in the queue.",
	repair.Withdraw: "Withdrawing the repair of %s.",
	repair.Override: "The guardrail no longer holds the repair of %s.",
}

// postedNumber reads an input that may be left blank, which gives zero.
func postedNumber(c echo.Context, name string) (int, error) {
	typed := strings.TrimSpace(c.FormValue(name))
	number, err := strconv.Atoi(typed)
	if typed != "" && (err != nil || number < 1) {
		return 0, apperr.Invalidf("/"+name, "Give a whole number from 1 up.")
	}
	return number, nil
}

// snoozeOf saturates, so that no number of minutes wraps round to a valid length.
func snoozeOf(minutes int) time.Duration { return time.Duration(min(minutes, 1<<20)) * time.Minute }

func postedAct(c echo.Context, verb repair.Verb) (repair.Act, error) {
	minutes, err := postedNumber(c, "minutes")
	return repair.Act{
		Repair: c.Param("id"), Verb: verb, Reason: c.FormValue("reason"), Remedy: c.FormValue("remedy"),
		Revision: c.FormValue("revision"), Snooze: snoozeOf(minutes),
	}, err
}

func (h Repairs) decide(c echo.Context, verb repair.Verb) error {
	page := views.RepairPath(url.PathEscape(c.Param("id")))
	act, err := postedAct(c, verb)
	if err != nil {
		return Refuse(c, page, err)
	}
	decided, err := h.Repair.Decide(c.Request().Context(), Caller(c), act)
	if err != nil {
		return Refuse(c, page, err)
	}
	Flash(c, fmt.Sprintf(repairDone[verb], decided.MemberName))
	// Without its rows the queue would come back sorted anew, with another repair's Approve under the pointer.
	// After an override comes the approval, which is on the repair's page.
	if queue, hasRows := queueLeft(c); hasRows && verb != repair.Override {
		return Redirect(c, queue)
	}
	return Redirect(c, page)
}

// refusedRepairs says why each of several repairs was not decided.
type refusedRepairs []string

func (h Repairs) decideAll(c echo.Context) error {
	ctx, verb := c.Request().Context(), repair.Verb(c.FormValue("decision"))
	ids := c.Request().PostForm["repair"]
	queue, hasRows := queueLeft(c)
	if !hasRows {
		queue = views.Address(queue, rowsParam, strings.Join(ids[:min(len(ids), mostRows)], "."))
	}
	var acts []repair.Act
	for _, id := range ids {
		acts = append(acts, repair.Act{Repair: id, Verb: verb, Reason: c.FormValue("reason"), Revision: c.FormValue("revision-" + id)})
	}
	results, err := h.Repair.DecideAll(ctx, Caller(c), acts)
	if err != nil {
		return Refuse(c, queue, err)
	}
	var refused refusedRepairs
	for i, result := range results {
		if result.Err == nil {
			continue
		}
		if apperr.CodeOf(result.Err) == apperr.Internal {
			siteOf(ctx).report(ctx, "deciding on a repair", result.Err)
		}
		found, _ := h.Store.Repair(ctx, Caller(c).Scope, acts[i].Repair) // the reason stands without a name
		refused = append(refused, strings.TrimPrefix(found.MemberName+": "+ProblemOf(result.Err).Detail, ": "))
	}
	if len(refused) == 0 {
		Flash(c, fmt.Sprintf(repairDone[verb], english.Count(len(acts), "member")))
		return Redirect(c, queue)
	}
	refusal := apperr.Errorf(apperr.Conflict, "Decided %d of %s. Not decided:", len(acts)-len(refused), english.Count(len(acts), "repair"))
	result, err := refusedResult(c, refusal)
	if err != nil {
		return err
	}
	result.Value = refused
	return Show(c, queue, result)
}
