package pages

import (
	"maps"
	"net/url"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
)

// postedValues leaves out the inputs that stand as the page showed them, for each kind of fingerprint named.
func postedValues(posted url.Values, untouched ...string) (form.Values, error) {
	inputs := maps.Clone(posted)
	for _, kind := range untouched {
		form.DropUntouched(inputs, inputs.Get(kind))
	}
	values, err := form.Decode(inputs)
	if err != nil {
		return nil, apperr.Errorf(apperr.Invalid, "This cannot be read: %s.", err)
	}
	return values, nil
}
