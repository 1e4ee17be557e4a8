package handlers

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/views"
)

func (h formPage) savePreset(c echo.Context) error {
	posted := formContent{Inputs: typedOf(c), KeepsDefaults: true}
	values, err := posted.values()
	if err != nil {
		return err
	}
	preset, err := h.change.SavePreset(c.Request().Context(), Caller(c), change.NewPreset{
		Action: actionOf(c), Values: values,
		Name: posted.Inputs.Get(views.PresetNameInput), WithSensitive: posted.Inputs.Has(views.PresetSensitiveInput),
	})
	if mayPass(err) {
		return h.keep(c, ProblemOf(err).Status, posted, presetRefusal(ProblemOf(err)))
	}
	if err != nil {
		return err
	}
	Flash(c, "Saved the preset “"+preset.Name+"” for your team.")
	posted.Inputs.Del(views.PresetNameInput)
	posted.Inputs.Del(views.PresetSensitiveInput)
	return h.keep(c, http.StatusOK, posted, keptForm{})
}

// presetRefusal leaves wrong values to show their own errors, and puts any other reason beside the preset's name.
func presetRefusal(problem Problem) keptForm {
	if len(problem.Errors) == 0 || problem.Errors[0].Message == problem.Detail {
		return keptForm{Page: views.ActionForm{PresetError: problem.Detail}}
	}
	return keptForm{Page: views.ActionForm{Problem: problem.Detail}}
}

// presetToDelete is nil if the preset is gone already.
func (h formPage) presetToDelete(c echo.Context) (*ops.Preset, error) {
	presets, err := h.change.Presets(c.Request().Context(), Caller(c).Scope, actionOf(c))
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
	return Render(c, http.StatusOK, views.Page{Title: "Delete a preset", Section: sectionOf(actionOf(c)), Body: body})
}

func (h formPage) deletePreset(c echo.Context) error {
	preset, err := h.presetToDelete(c)
	if preset != nil {
		err = h.change.DeletePreset(c.Request().Context(), Caller(c), actionOf(c), preset.ID)
	}
	if err != nil {
		return err
	}
	back := formAddressOf(c)
	if back.Preset == c.Param("id") {
		back.Preset = ""
	}
	Flash(c, "The preset is deleted.")
	return Redirect(c, back.At("/form"))
}
