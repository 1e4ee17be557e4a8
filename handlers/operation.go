package handlers

import (
	"context"
	"errors"
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/change"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/views"
)

type operationPage struct{ console }

// verb is something that a person does about an operation.
type verb func(c echo.Context, id, reason string) (fleet.Operation, error)

func (h operationPage) Routes() []Route {
	live := &Live{
		View: func(ctx context.Context, r Request) (views.Page, error) { return h.view(ctx, r, views.Entry{}) },
		On:   []fleet.Topic{fleet.TopicOperation, fleet.TopicAudit}, Personal: true,
		Touches: func(r Request, e fleet.Event) bool { return e.ID == r.ID },
	}
	path := views.OperationPath(":id")
	post := func(name string, do verb) Route {
		return Route{Method: http.MethodPost, Path: path + "/" + name, Handle: func(c echo.Context) error { return h.act(c, do) }}
	}
	return []Route{
		{Method: http.MethodGet, Path: path, Live: live},
		post("approve", h.decide(true)), post("reject", h.decide(false)),
		post("cancel", h.control(fleet.Cancel)), post("pause", h.control(fleet.Pause)), post("resume", h.control(fleet.Resume)),
		post("release", h.release), post("settle", h.settle),
	}
}

func (h operationPage) view(ctx context.Context, r Request, entry views.Entry) (views.Page, error) {
	op, err := h.change.Operation(ctx, r.Caller.Scope, r.ID)
	if err != nil {
		return views.Page{}, err
	}
	o := views.Operation{Operation: op, Can: change.Abilities(r.Caller, op), Entry: entry}
	_, err = h.store.Cluster(ctx, r.Caller.Scope, op.ClusterID)
	if o.HasCluster = err == nil; err != nil && !errors.Is(err, fleet.ErrNotFound) {
		return views.Page{}, err
	}
	o.Sections, err = sectionsOf(ctx, func(e OperationExtension) (templ.Component, error) { return e.OperationSection(ctx, r, op) })
	return views.Page{Title: op.Title, Body: views.OperationPage(o)}, err
}

func (h operationPage) act(c echo.Context, do verb) error {
	id := c.Param("id")
	_, refusal := do(c, id, c.FormValue("reason"))
	if refusal == nil {
		return Redirect(c, views.OperationPath(id))
	}
	entry, err := refusedEntry(c, refusal)
	if err != nil {
		return err
	}
	page, err := h.view(c.Request().Context(), Request{Caller: Caller(c), Address: views.OperationPath(id), ID: id}, entry)
	if err != nil {
		return err
	}
	return Render(c, ProblemOf(refusal).Status, page)
}

func (h operationPage) decide(approve bool) verb {
	return func(c echo.Context, id, reason string) (fleet.Operation, error) {
		return h.change.Decide(c.Request().Context(), Caller(c), change.Ref{ID: id}, approve, reason)
	}
}

func (h operationPage) control(control fleet.Control) verb {
	return func(c echo.Context, id, _ string) (fleet.Operation, error) {
		return h.change.Control(c.Request().Context(), Caller(c), change.Ref{ID: id}, control)
	}
}

func (h operationPage) release(c echo.Context, id, reason string) (fleet.Operation, error) {
	return h.change.Release(c.Request().Context(), Caller(c), change.Ref{ID: id}, reason)
}

func (h operationPage) settle(c echo.Context, id, reason string) (fleet.Operation, error) {
	return h.change.Settle(c.Request().Context(), Caller(c), change.Ref{ID: id}, c.FormValue("outcome") == string(fleet.StateSucceeded), reason)
}
