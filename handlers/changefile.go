package handlers

import (
	"context"
	"net/http"
	"net/url"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"
	"sigs.k8s.io/yaml"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/views"
)

// ChangeFiles exports any plan as the file that `watchbill apply` reads.
type ChangeFiles struct{ Change *change.Service }

// Routes lists the download.
func (h ChangeFiles) Routes() []Route {
	return []Route{{Method: http.MethodGet, Path: views.ChangeFilePath(":id"), Handle: h.download}}
}

// PlanSection links to the file.
func (ChangeFiles) PlanSection(_ context.Context, plan ops.Plan, _ views.Entry) (templ.Component, error) {
	return views.ChangeFileLink(plan), nil
}

// ReadSubmission has nothing to read.
func (ChangeFiles) ReadSubmission(url.Values, *change.Submission) error { return nil }

// OperationSection links to the file, for those who could apply it.
func (ChangeFiles) OperationSection(_ context.Context, r Request, op ops.Operation) (templ.Component, error) {
	if op.Origin != ops.FromRequest || op.Plan == nil || !r.Caller.Can(auth.Change, op.Team) {
		return nil, nil
	}
	return views.ChangeFileLink(*op.Plan), nil
}

func (h ChangeFiles) download(c echo.Context) error {
	plan, err := h.find(c.Request().Context(), Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	values, heading := plan.Values, "# watchbill apply -f FILE --wait. Secrets are left out: give them with --set-env.\n"
	if plan.HasSensitiveValues() && c.QueryParam("sensitive") != "true" {
		values = plan.ValuesToExport()
		heading += "# This change also set scripts or env values, which are left out too.\n"
	}
	file, err := yaml.Marshal(struct {
		ops.ChangeFile
		Values form.Values `json:"values,omitempty"`
	}{plan.ChangeFile(), values})
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="change-`+plan.ID+`.yaml"`)
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return c.Blob(http.StatusOK, "application/yaml", append([]byte(heading), file...))
}

func (h ChangeFiles) find(ctx context.Context, caller auth.Caller, id string) (ops.Plan, error) {
	if op, err := h.Change.Operation(ctx, caller.Scope, id); err == nil && op.Plan != nil {
		return *op.Plan, caller.Require(auth.Change, op.Team)
	}
	return h.Change.FindPlan(ctx, caller, id)
}
