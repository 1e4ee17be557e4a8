package pages

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/views"
)

func (h formPage) savePreset(c echo.Context) error {
	posted := formContent{Inputs: handlers.TypedOf(c), KeepsDefaults: true}
	values, err := posted.values()
	if err != nil {
		return err
	}
	preset, err := h.Change.SavePreset(c.Request().Context(), handlers.Caller(c), change.NewPreset{
		Action: actionOf(c), Values: values,
		Name: posted.Inputs.Get(views.PresetNameInput), WithSensitive: posted.Inputs.Has(views.PresetSensitiveInput),
	})
	if isRetryable(err) {
		return h.keep(c, handlers.ProblemOf(err).Status, posted, presetRefusal(handlers.ProblemOf(err)))
	}
	if err != nil {
		return err
	}
	handlers.Flash(c, "Saved the preset “"+preset.Name+"” for your team.")
	posted.Inputs.Del(views.PresetNameInput)
	posted.Inputs.Del(views.PresetSensitiveInput)
	return h.keep(c, http.StatusOK, posted, keptForm{})
}

// presetRefusal leaves wrong values to show their own errors, and puts any other reason beside the preset's name.
func presetRefusal(problem handlers.Problem) keptForm {
	if len(problem.Errors) == 0 || problem.Errors[0].Message == problem.Detail {
		return keptForm{Page: views.ActionForm{PresetError: problem.Detail}}
	}
	return keptForm{Page: views.ActionForm{Problem: problem.Detail}}
}

// presetToDelete is nil if the preset is gone already.
func (h formPage) presetToDelete(c echo.Context) (*ops.Preset, error) {
	presets, err := h.Change.Presets(c.Request().Context(), handlers.Caller(c).Scope, actionOf(c))
	i := slices.IndexFunc(presets, func(p ops.Preset) bool { return p.ID == c.Param("id") })
	if i < 0 {
		return nil, err
	}
	return &presets[i], nil
}

func (h formPage) confirmDeletePreset(c echo.Context) error {
	preset, err := h.presetToDelete(c)
	if err != nil {
		return err
	}
	body := views.DeletePresetPage(formAddressOf(c), preset)
	return handlers.Render(c, http.StatusOK, views.Page{Title: "Delete a preset", Section: sectionOf(actionOf(c)), Body: body})
}

func (h formPage) deletePreset(c echo.Context) error {
	preset, err := h.presetToDelete(c)
	if preset != nil {
		err = h.Change.DeletePreset(c.Request().Context(), handlers.Caller(c), actionOf(c), preset.ID)
	}
	if err != nil {
		return err
	}
	back := formAddressOf(c)
	if back.Preset == c.Param("id") {
		back.Preset = ""
	}
	handlers.Flash(c, "The preset is deleted.")
	return handlers.Redirect(c, back.At("/form"))
}
