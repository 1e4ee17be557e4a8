package handlers

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/views"
)

type planPage struct{ console }

func (h planPage) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "/plans/:id", Handle: h.show},
		{Method: http.MethodPost, Path: "/plans/:id", Handle: h.submit},
	}
}

func (h planPage) show(c echo.Context) error {
	ctx, entry := c.Request().Context(), ResultOf(c).Entry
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
	return Render(c, http.StatusOK, views.Page{Title: "Plan: " + plan.Title, Section: sectionOf(plan.Action), Body: views.PlanPage(plan, entry, sections)})
}

func (h planPage) submit(c echo.Context) error {
	ctx := c.Request().Context()
	submission := change.Submission{Plan: c.Param("id"), Note: c.FormValue("note"), Confirm: c.FormValue("confirm")}
	var refusal error
	for _, extension := range featuresOf[PlanExtension](siteOf(ctx)) {
		refusal = errors.Join(refusal, extension.ReadSubmission(c.Request().PostForm, &submission))
	}
	if refusal == nil {
		var op ops.Operation
		if op, refusal = h.change.Submit(ctx, Caller(c), submission); refusal == nil {
			endDraft(c, op.Plan.Action)
			return Redirect(c, views.OperationPath(op.ID))
		}
	}
	return Refuse(c, "/plans/"+url.PathEscape(submission.Plan), refusal)
}

// endDraft tells static/js/drafts.js that the action's form has been sent.
func endDraft(c echo.Context, action fleet.ActionID) {
	tellScript(c, "watchbill_sent", string(action))
}
