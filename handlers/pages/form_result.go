package pages

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/views"
)

// formContent is what an action's form is filled with: a page's Inputs, or else the Values of a file.
type formContent struct {
	Inputs url.Values
	// KeepsDefaults takes defaults as they were posted, so that a plan or preset has what the page showed.
	KeepsDefaults bool
	Values        form.Values
}

func (f formContent) values() (form.Values, error) {
	switch {
	case f.Inputs == nil:
		return f.Values, nil
	case f.KeepsDefaults:
		return postedValues(f.Inputs, form.AsCurrent)
	}
	return postedValues(f.Inputs, form.AsCurrent, form.AsDefault)
}

// keptForm is the Result of a POST that leads back to an action's form, which is built anew at each load.
type keptForm struct {
	Address views.FormAddress
	// Content has no secrets. If there were any, WithSecrets gives them back to the load that follows the POST.
	Content     formContent
	WithSecrets *onceOnly
	// Page has no Form yet, and Problems are for its fields.
	Page     views.ActionForm
	Problems []form.Problem
}

// onceOnly forgets its content as it is taken.
type onceOnly struct{ content atomic.Pointer[formContent] }

func newOnceOnly(content formContent) *onceOnly {
	once := &onceOnly{}
	once.content.Store(&content)
	return once
}

// MarshalJSON gives away only the content's size, which counts against its account.
func (o *onceOnly) MarshalJSON() ([]byte, error) {
	encoded, err := json.Marshal(o.content.Load())
	return []byte(`"` + strings.Repeat("*", len(encoded)) + `"`), err
}

// keep goes back to the form with what was posted.
func (h formPage) keep(c echo.Context, status int, posted formContent, kept keptForm) error {
	kept.Content = posted
	kept.Content.Inputs = form.WithoutSecretInputs(posted.Inputs)
	if len(kept.Content.Inputs) < len(posted.Inputs) {
		kept.WithSecrets = newOnceOnly(posted)
	}
	return h.showKept(c, status, kept)
}

func (formPage) showKept(c echo.Context, status int, kept keptForm) error {
	kept.Address = formAddressOf(c)
	kept.Page.Posted = time.Now()
	return handlers.Show(c, kept.Address.At("/form"), handlers.Result{Value: kept, Status: status})
}

func (h formPage) reopen(c echo.Context, kept keptForm) error {
	if kept.WithSecrets == nil {
		return h.rebuild(c, kept.Content, kept)
	}
	if whole := kept.WithSecrets.content.Swap(nil); whole != nil {
		return h.rebuild(c, *whole, kept)
	}
	kept.Page.Warnings = append([]string{"Secrets are not kept. Enter them again."}, kept.Page.Warnings...)
	return h.rebuild(c, kept.Content, kept)
}

func (h formPage) rebuild(c echo.Context, content formContent, kept keptForm) error {
	values, err := content.values()
	if err != nil {
		return err
	}
	page := kept.Page
	if page.Form, err = h.Change.Form(c.Request().Context(), handlers.Caller(c).Scope, actionOf(c), values); err != nil {
		return h.showUnavailable(c, content.Inputs, err)
	}
	for _, problem := range kept.Problems {
		field := page.Root
		if problem.Path != "" {
			field = page.Root.Get(problem.Path)
		}
		field.Fail("%s", problem.Message)
	}
	page.IsChecked = page.IsChecked || content.Inputs.Has(views.CheckedInput)
	page.PresetName = content.Inputs.Get(views.PresetNameInput)
	page.PresetWithSensitive = content.Inputs.Has(views.PresetSensitiveInput)
	return h.show(c, http.StatusOK, page)
}
