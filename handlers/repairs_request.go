package handlers

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/views"
)

func (h Repairs) openRequest(c echo.Context) error {
	ctx, result := c.Request().Context(), ResultOf(c)
	pending, err := h.Repair.Pending(ctx, Caller(c).Scope, actionOf(c))
	if err != nil {
		return err
	}
	// A refused request stays on show with its reason, also when someone else has asked first.
	if pending != nil && result.Entry.Refusal == nil {
		return Redirect(c, views.RepairPath(pending.ID))
	}
	values, _ := result.Value.(form.Values)
	filled, plan, err := h.Repair.Preview(ctx, Caller(c), actionOf(c), values)
	if filled == nil {
		return err
	}
	request := views.RepairRequest{Form: filled, Consequences: plan.Consequences, Entry: result.Entry}
	if known, isKnown := errors.AsType[*apperr.Error](err); err != nil && (!isKnown || len(known.Problems) == 0) {
		request.Obstacle = ProblemOf(err).Detail
	}
	cluster, err := h.Store.Cache.Detail(ctx, Caller(c).Scope, filled.Cluster.ID)
	if err != nil {
		return err
	}
	request.Member = views.PartName(cluster, filled.Action.Group, filled.Action.Member)
	return Render(c, http.StatusOK, views.Page{Title: filled.Action.Title, Body: views.RepairRequestPage(request)})
}

func (h Repairs) ask(c echo.Context) error {
	values, err := postedValues(typedOf(c), form.AsCurrent)
	if err != nil {
		return err
	}
	result := Result{Entry: views.Entry{Typed: typedOf(c)}}
	if c.Request().PostForm.Has("ask") {
		asked, refusal := h.Repair.Ask(c.Request().Context(), Caller(c), actionOf(c), values, c.FormValue("reason"))
		if refusal == nil {
			Flash(c, "Your request is in the queue.")
			return Redirect(c, views.RepairPath(asked.ID))
		}
		if result, err = refusedResult(c, refusal); err != nil {
			return err
		}
	}
	result.Value = values
	return Show(c, views.Address(views.RepairsPath+"/new", "action", string(actionOf(c))), result)
}
