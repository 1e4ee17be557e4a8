package handlers

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/views"
)

type operationPage struct{ console }

// verb is something that a person does about an operation.
type verb func(c echo.Context, ref change.Ref) (ops.Operation, error)

func (h operationPage) Routes() []Route {
	live := &Live{
		View: h.view, On: []pubsub.Topic{pubsub.TopicOperation, pubsub.TopicAudit, pubsub.TopicPolicy}, Personal: true,
		Touches: func(r Request, e pubsub.Event) bool { return e.ID == r.ID || e.Topic == pubsub.TopicPolicy },
	}
	path := views.OperationPath(":id")
	post := func(name string, do verb) Route {
		return Route{Method: http.MethodPost, Path: path + "/" + name, Handle: func(c echo.Context) error { return h.act(c, do) }}
	}
	return []Route{
		{Method: http.MethodGet, Path: path, Live: live},
		post("approve", h.decide(true)), post("reject", h.decide(false)),
		post("cancel", h.control(ops.Cancel)), post("pause", h.control(ops.Pause)), post("resume", h.control(ops.Resume)),
		post("release", h.release), post("settle", h.settle), post("stop-following", h.stopFollowing), post("override", h.override),
	}
}

func (h operationPage) view(ctx context.Context, r Request) (views.Page, error) {
	op, err := h.change.Operation(ctx, r.Caller.Scope, r.ID)
	if err != nil {
		return views.Page{}, err
	}
	o := views.Operation{Operation: op, Can: change.Abilities(r.Caller, op), Entry: r.Result.Entry}
	_, err = h.store.Cache.Cluster(ctx, r.Caller.Scope, op.ClusterID)
	if o.HasCluster = err == nil; err != nil && !errors.Is(err, apperr.ErrNotFound) {
		return views.Page{}, err
	}
	o.Sections, err = sectionsOf(ctx, func(e OperationExtension) (templ.Component, error) { return e.OperationSection(ctx, r, op) })
	return views.Page{Title: op.Title, Body: views.OperationPage(o)}, err
}

func (operationPage) act(c echo.Context, do verb) error {
	ref := change.Ref{ID: c.Param("id")}
	ref.Revision, _ = strconv.Atoi(c.FormValue("revision")) // a program may leave it out, as in the API
	page := views.OperationPath(url.PathEscape(ref.ID))
	if _, err := do(c, ref); err != nil {
		return Refuse(c, page, err)
	}
	return Redirect(c, page)
}

func (h operationPage) decide(approve bool) verb {
	return func(c echo.Context, ref change.Ref) (ops.Operation, error) {
		return h.change.Decide(c.Request().Context(), Caller(c), ref, approve, c.FormValue("reason"))
	}
}

func (h operationPage) control(control ops.Control) verb {
	return func(c echo.Context, ref change.Ref) (ops.Operation, error) {
		return h.change.Control(c.Request().Context(), Caller(c), ref, control)
	}
}

func (h operationPage) release(c echo.Context, ref change.Ref) (ops.Operation, error) {
	return h.change.Release(c.Request().Context(), Caller(c), ref, c.FormValue("reason"))
}

func (h operationPage) settle(c echo.Context, ref change.Ref) (ops.Operation, error) {
	succeeded := c.FormValue("outcome") == string(ops.StateSucceeded)
	return h.change.Settle(c.Request().Context(), Caller(c), ref, succeeded, c.FormValue("reason"))
}

func (h operationPage) stopFollowing(c echo.Context, ref change.Ref) (ops.Operation, error) {
	return h.change.StopFollowing(c.Request().Context(), Caller(c), ref, c.FormValue("reason"))
}

// override has an input of its own name, since a roll-out's page may also ask for another reason.
func (h operationPage) override(c echo.Context, ref change.Ref) (ops.Operation, error) {
	op, err := h.change.Override(c.Request().Context(), Caller(c), ref, c.FormValue("emergency"))
	if apperr.CodeOf(err) == apperr.Invalid {
		err = apperr.Invalidf("/emergency", "%s", err)
	}
	return op, err
}
