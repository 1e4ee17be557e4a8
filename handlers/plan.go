package handlers

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/change"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/views"
)

type planPage struct{ console }

func (h planPage) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "/plans/:id", Handle: func(c echo.Context) error { return h.show(c, http.StatusOK, views.Entry{}) }},
		{Method: http.MethodPost, Path: "/plans/:id", Handle: h.submit},
	}
}

func (h planPage) show(c echo.Context, status int, entry views.Entry) error {
	ctx := c.Request().Context()
	plan, err := h.change.FindPlan(ctx, Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	if plan.Operation != "" {
		return Redirect(c, views.OperationPath(plan.Operation))
	}
	sections, err := sectionsOf(ctx, func(e PlanExtension) (templ.Component, error) { return e.PlanSection(ctx, plan, entry) })
	if err != nil {
		return err
	}
	return Render(c, status, views.Page{Title: "Plan: " + plan.Title, Section: sectionOf(plan.Action), Body: views.PlanPage(plan, entry, sections)})
}

func (h planPage) submit(c echo.Context) error {
	ctx := c.Request().Context()
	submission := change.Submission{Plan: c.Param("id"), Note: c.FormValue("note"), Confirm: c.FormValue("confirm")}
	var refusal error
	for _, extension := range featuresOf[PlanExtension](siteOf(ctx)) {
		refusal = errors.Join(refusal, extension.ReadSubmission(c.Request().PostForm, &submission))
	}
	if refusal == nil {
		var op fleet.Operation
		if op, refusal = h.change.Submit(ctx, Caller(c), submission); refusal == nil {
			endDraft(c, op.Plan.Action)
			return Redirect(c, views.OperationPath(op.ID))
		}
	}
	entry, err := refusedEntry(c, refusal)
	if err != nil {
		return err
	}
	return h.show(c, ProblemOf(refusal).Status, entry)
}

// endDraft tells static/js/drafts.js that the action's form has been sent.
func endDraft(c echo.Context, action fleet.ActionID) {
	c.SetCookie(&http.Cookie{ //nolint:gosec // it holds no secret, and is there for a script to read
		Name: "watchbill_sent", Value: url.QueryEscape(string(action)),
		Path: string(views.Link(c.Request().Context(), "/")), SameSite: http.SameSiteLaxMode,
	})
}
