package pages

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"
	"sigs.k8s.io/yaml"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/views"
)

// changeFiles exports any plan as the file that `watchbill apply` reads.
type changeFiles struct{ *Pages }

func (h changeFiles) routes() []handlers.Route {
	return []handlers.Route{{Method: http.MethodGet, Path: views.ChangeFilePath(":id"), Handle: h.download}}
}

func (h changeFiles) download(c echo.Context) error {
	plan, err := h.find(c.Request().Context(), handlers.Caller(c), c.Param("id"))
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

func (h changeFiles) find(ctx context.Context, caller auth.Caller, id string) (ops.Plan, error) {
	if op, err := h.Change.Operation(ctx, caller.Scope, id); err == nil && op.Plan != nil {
		return *op.Plan, caller.Require(auth.Change, op.Team)
	}
	return h.Change.FindPlan(ctx, caller, id)
}
