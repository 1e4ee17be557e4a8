package pages

import (
	"errors"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/service/repair"
)

// postedSettings binds a posted form of repair settings, and refuses it if a value is at fault.
func postedSettings(c echo.Context, build func(form.Values) *form.Field) (*form.Field, error) {
	inputs, err := c.FormParams()
	if err != nil {
		return nil, err
	}
	values, err := postedValues(inputs)
	if err != nil {
		return nil, err
	}
	root := build(values)
	// A field that was not posted would count as blank, and its setting would be lost.
	if slices.ContainsFunc(root.Fields, func(field *form.Field) bool { return !inputs.Has(field.InputName()) }) {
		return nil, apperr.Errorf(apperr.Invalid, "Nothing was saved, because the form was out of date. Fill it in again.")
	}
	if problems := root.Validate(); len(problems) > 0 {
		return nil, &apperr.Error{Code: apperr.Invalid, Message: problems[0].Message, Problems: problems}
	}
	return root, nil
}

// refuseSettings goes back to the form. After a conflict it holds the caller's changes laid over the present settings.
func refuseSettings(c echo.Context, address string, refusal error) error {
	result, err := handlers.RefusedResult(c, refusal)
	if err != nil {
		return err
	}
	if known, isKnown := errors.AsType[*apperr.Error](refusal); isKnown {
		result.Entry.Refusal.Problems = known.Problems // the form engine finds their fields by path
	}
	if conflict, isConflict := errors.AsType[*repair.MergeConflict](refusal); isConflict {
		result.Entry.Typed.Set("revision", conflict.Revision)
		for name, value := range conflict.Values {
			result.Entry.Typed.Set(form.InputNameAt("/"+name), value)
		}
	}
	return handlers.Show(c, address, result)
}
