package handlers

import (
	"errors"
	"maps"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
)

// postedValues leaves out the inputs that stand as the page showed them, for each kind of fingerprint named.
func postedValues(c echo.Context, untouched ...string) (form.Values, error) {
	if err := c.Request().ParseForm(); err != nil {
		return nil, errors.Join(err, echo.ErrBadRequest)
	}
	inputs := maps.Clone(c.Request().PostForm)
	for _, kind := range untouched {
		form.DropUntouched(inputs, inputs.Get(kind))
	}
	values, err := form.Decode(inputs)
	if err != nil {
		return nil, fleet.Errorf(fleet.Invalid, "This cannot be read: %s.", err)
	}
	return values, nil
}
