package handlers

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/views"
)

const maxImport = 1 << 20

// formPage is any action's form, from its first showing to its plan. The action is in the query throughout.
type formPage struct{ console }

func (h formPage) Routes() []Route {
	return []Route{
		{Method: http.MethodGet, Path: "/form", Handle: h.open},
		{Method: http.MethodPost, Path: "/form", Handle: h.update, Reads: true},
		{Method: http.MethodPost, Path: "/form/import", Handle: h.importFile},
		{Method: http.MethodPost, Path: "/plans", Handle: h.review},
		{Method: http.MethodPost, Path: "/presets", Handle: h.savePreset},
		{Method: http.MethodPost, Path: "/presets/:id/delete", Handle: h.deletePreset},
	}
}

func actionOf(c echo.Context) fleet.ActionID { return fleet.ActionID(c.QueryParam("action")) }

func sectionOf(action fleet.ActionID) string { return views.WayToAction(action, "")[0].Path }

func (h formPage) open(c echo.Context) error {
	values, err := h.prefill(c)
	if err != nil {
		return err
	}
	return h.build(c, http.StatusOK, values, views.ActionForm{IsFresh: values == nil})
}

// prefill takes values from an earlier plan or operation, from a preset, or from a panel's link.
func (h formPage) prefill(c echo.Context) (values form.Values, err error) {
	ctx, caller := c.Request().Context(), Caller(c)
	switch plan, preset, given := c.QueryParam("plan"), c.QueryParam("preset"), c.QueryParam("values"); {
	case plan != "":
		if op, err := h.change.Operation(ctx, caller.Scope, plan); err == nil && op.Plan != nil {
			return op.Plan.Values, nil
		}
		found, err := h.change.FindPlan(ctx, caller, plan)
		return found.Values, err
	case preset != "":
		presets, err := h.change.Presets(ctx, caller.Scope, actionOf(c))
		if i := slices.IndexFunc(presets, func(p fleet.Preset) bool { return p.ID == preset }); i >= 0 {
			return presets[i].Values, nil
		}
		return nil, cmp.Or(err, fleet.ErrNotFound)
	case given != "" && json.Unmarshal([]byte(given), &values) != nil:
		return nil, fleet.Errorf(fleet.Invalid, "The values in this link are not a JSON object.")
	}
	return values, nil
}

func (h formPage) update(c echo.Context) error {
	values, err := postedValues(c, form.AsCurrent, form.AsDefault)
	if err != nil {
		return err
	}
	return h.build(c, http.StatusOK, values, views.ActionForm{IsChecked: c.FormValue(views.CheckedInput) != ""})
}

// review keeps the defaults as they were posted, so that the plan holds what the page showed.
func (h formPage) review(c echo.Context) error {
	values, err := postedValues(c, form.AsCurrent)
	if err != nil {
		return err
	}
	filled, plan, err := h.change.Plan(c.Request().Context(), Caller(c), actionOf(c), values)
	switch {
	case filled == nil:
		return h.hold(c, err)
	case err == nil && plan.IsEmpty() && len(plan.Blocks) == 0:
		return h.show(c, http.StatusOK, views.ActionForm{Form: filled, Done: "Nothing differs from what is there now, so there is nothing to plan."})
	case err == nil:
		return Redirect(c, "/plans/"+plan.ID)
	}
	problem := ProblemOf(err)
	if problem.Code == fleet.Internal {
		siteOf(c.Request().Context()).report(c.Request().Context(), "plan", err)
	}
	for _, p := range problem.Errors {
		if p.Message != problem.Detail || p.Path != "" {
			filled.Root.Get(p.Path).Fail("%s", p.Message)
		}
	}
	return h.show(c, problem.Status, views.ActionForm{Form: filled, IsChecked: true, Problem: problem.Detail})
}

func (h formPage) importFile(c echo.Context) error {
	var values form.Values
	var page views.ActionForm
	file, err := uploadedFile(c)
	if err == nil {
		values, page.Imported, err = h.change.Import(c.Request().Context(), Caller(c).Scope, actionOf(c), file)
	}
	if fleet.CodeOf(err) == fleet.Internal {
		return err
	} else if err != nil {
		return h.build(c, ProblemOf(err).Status, nil, views.ActionForm{FileError: ProblemOf(err).Detail, Pasted: c.FormValue("pasted"), IsFresh: true})
	}
	page.Done = "The form is filled from the file. Look it over before you review the plan."
	return h.build(c, http.StatusOK, values, page)
}

// uploadedFile is the file that was chosen, or else the text that was pasted.
func uploadedFile(c echo.Context) ([]byte, error) {
	var source io.Reader
	if file, _, err := c.Request().FormFile("file"); err == nil { // this also reads the other parts
		defer file.Close()
		source = file
	} else {
		source = strings.NewReader(c.FormValue("pasted"))
	}
	content, err := io.ReadAll(io.LimitReader(source, maxImport+1))
	if err == nil && (len(content) == 0 || len(content) > maxImport) {
		return nil, fleet.Errorf(fleet.Invalid, "Choose a file or paste its text, of at most %d MiB.", maxImport>>20)
	}
	return content, err
}

func (h formPage) savePreset(c echo.Context) error {
	values, err := postedValues(c, form.AsCurrent)
	if err != nil {
		return err
	}
	preset, err := h.change.SavePreset(c.Request().Context(), Caller(c), actionOf(c), c.FormValue("preset"), values)
	if err != nil {
		return h.build(c, ProblemOf(err).Status, values, views.ActionForm{PresetName: c.FormValue("preset"), PresetError: ProblemOf(err).Detail})
	}
	return h.build(c, http.StatusOK, values, views.ActionForm{Done: "Saved the preset “" + preset.Name + "” for your team."})
}

func (h formPage) deletePreset(c echo.Context) error {
	if err := h.change.DeletePreset(c.Request().Context(), Caller(c), actionOf(c), c.Param("id")); err != nil {
		return err
	}
	Flash(c, "The preset is deleted.")
	return Redirect(c, views.ActionAddress(actionOf(c), nil))
}

func (h formPage) build(c echo.Context, status int, values form.Values, page views.ActionForm) (err error) {
	if page.Form, err = h.change.Form(c.Request().Context(), Caller(c).Scope, actionOf(c), values); err != nil {
		return h.hold(c, err)
	}
	return h.show(c, status, page)
}

// hold answers when the form cannot be built. If trying again may help, what was posted is kept for that.
func (formPage) hold(c echo.Context, err error) error {
	problem, posted := ProblemOf(err), c.Request().PostForm
	if len(posted) == 0 || !slices.Contains([]fleet.Code{fleet.Unavailable, fleet.TooMany, fleet.Conflict, fleet.Invalid}, problem.Code) {
		return err
	}
	return Render(c, problem.Status, views.Page{Title: "Could not load", Section: clustersPath, Body: views.FormOnHold(actionOf(c), posted, problem.Detail)})
}

func (h formPage) show(c echo.Context, status int, page views.ActionForm) (err error) {
	ctx, scope := c.Request().Context(), Caller(c).Scope
	if page.Presets, err = h.change.Presets(ctx, scope, page.Action.ID); err != nil {
		return err
	}
	if page.Action.Group+page.Action.Member != "" {
		cluster, err := h.store.Detail(ctx, scope, page.Action.ID.Target().Cluster)
		if err != nil {
			return err
		}
		page.Part = views.PartName(cluster, page.Action.Group, page.Action.Member)
	}
	return Render(c, status, views.Page{Title: page.Action.Title, Section: sectionOf(page.Action.ID), Body: views.FormPage(page), Scripts: []string{"js/form.js"}})
}
