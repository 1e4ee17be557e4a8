package handlers

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/internal/repair"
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
		return 0, fleet.Invalidf("/"+name, "Give a whole number from 1 up.")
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

// queueLeft is the view of the queue from which a form was sent.
func queueLeft(c echo.Context) Request {
	_, rawQuery, _ := strings.Cut(c.FormValue("back"), "?")
	query, _ := url.ParseQuery(rawQuery) // keeps what it can read
	return Request{Caller: Caller(c), Address: strings.TrimSuffix(views.RepairsPath+"?"+query.Encode(), "?"), Query: query}
}

// answerRefusal draws a page again with what was typed, and why it was refused. With no refusal it draws it fresh.
func answerRefusal(c echo.Context, refusal error, draw func(views.Entry) (views.Page, error)) (err error) {
	var entry views.Entry
	status := http.StatusOK
	if refusal != nil {
		if entry, err = refusedEntry(c, refusal); err != nil {
			return err
		}
		status = ProblemOf(refusal).Status
	}
	page, err := draw(entry)
	if err != nil {
		return err
	}
	return Render(c, status, page)
}

func (h Repairs) decide(c echo.Context, verb repair.Verb) error {
	ctx, id := c.Request().Context(), c.Param("id")
	var decided fleet.Repair
	act, err := postedAct(c, verb)
	if err == nil {
		decided, err = h.Repair.Decide(ctx, Caller(c), act)
	}
	if err != nil {
		return answerRefusal(c, err, func(entry views.Entry) (views.Page, error) {
			return h.one(ctx, Request{Caller: Caller(c), ID: id}, entry)
		})
	}
	Flash(c, fmt.Sprintf(repairDone[verb], decided.MemberName))
	// After an override comes the approval, and the repair may have left the list that it was in.
	if c.FormValue("back") == "" || verb == repair.Override {
		return Redirect(c, views.RepairPath(id))
	}
	return Redirect(c, queueLeft(c).Address)
}

func (h Repairs) decideAll(c echo.Context) error {
	ctx, queue, verb := c.Request().Context(), queueLeft(c), repair.Verb(c.FormValue("decision"))
	var acts []repair.Act
	for _, id := range c.Request().PostForm["repair"] {
		acts = append(acts, repair.Act{Repair: id, Verb: verb, Reason: c.FormValue("reason"), Revision: c.FormValue("revision-" + id)})
	}
	results, refusal := h.Repair.DecideAll(ctx, Caller(c), acts)
	var refused []string
	for i, result := range results {
		if result.Err == nil {
			continue
		}
		if fleet.CodeOf(result.Err) == fleet.Internal {
			siteOf(ctx).report(ctx, "deciding on a repair", result.Err)
		}
		found, _ := h.Store.Repair(ctx, Caller(c).Scope, acts[i].Repair) // the reason stands without a name
		refused = append(refused, strings.TrimPrefix(found.MemberName+": "+ProblemOf(result.Err).Detail, ": "))
	}
	if len(refused) > 0 {
		refusal = fleet.Errorf(fleet.Conflict, "%d of %s were decided. These were not:", len(acts)-len(refused), fleet.Count(len(acts), "repair"))
	}
	if refusal != nil {
		return answerRefusal(c, refusal, func(entry views.Entry) (views.Page, error) { return h.queue(ctx, queue, entry, refused) })
	}
	Flash(c, fmt.Sprintf(repairDone[verb], fleet.Count(len(acts), "member")))
	return Redirect(c, queue.Address)
}

func (h Repairs) openRequest(c echo.Context) error {
	pending, err := h.Repair.Pending(c.Request().Context(), Caller(c).Scope, actionOf(c))
	if err != nil {
		return err
	}
	if pending != nil {
		return Redirect(c, views.RepairPath(pending.ID))
	}
	return h.showRequest(c, nil, nil)
}

func (h Repairs) ask(c echo.Context) error {
	values, err := postedValues(c, form.AsCurrent)
	if err != nil {
		return err
	}
	if !c.Request().PostForm.Has("ask") {
		return h.showRequest(c, values, nil)
	}
	asked, err := h.Repair.Ask(c.Request().Context(), Caller(c), actionOf(c), values, c.FormValue("reason"))
	if err != nil {
		return h.showRequest(c, values, err)
	}
	Flash(c, "Your request is in the queue.")
	return Redirect(c, views.RepairPath(asked.ID))
}

func (h Repairs) showRequest(c echo.Context, values form.Values, refusal error) error {
	ctx := c.Request().Context()
	filled, plan, err := h.Repair.Preview(ctx, Caller(c), actionOf(c), values)
	if filled == nil {
		return err
	}
	request := views.RepairRequest{Form: filled, Consequences: plan.Consequences}
	if known, isKnown := errors.AsType[*fleet.Error](err); err != nil && (!isKnown || len(known.Problems) == 0) {
		request.Obstacle = ProblemOf(err).Detail
	}
	cluster, err := h.Store.Detail(ctx, Caller(c).Scope, filled.Cluster.ID)
	if err != nil {
		return err
	}
	request.Member = views.PartName(cluster, filled.Action.Group, filled.Action.Member)
	return answerRefusal(c, refusal, func(entry views.Entry) (views.Page, error) {
		request.Entry, request.Entry.Typed = entry, c.Request().PostForm
		return views.Page{Title: filled.Action.Title, Body: views.RepairRequestPage(request)}, nil
	})
}
