package handlers

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/views"
)

const (
	// resultParam names a Result in the address of the page that shows it.
	resultParam    = "result"
	resultLifetime = time.Hour
	secretLifetime = 10 * time.Minute
	// refusedWith is the key in echo's context of the status that a redirect stands for.
	refusedWith = "refused with"
)

// Result is what a POST leaves for the page that it redirects to. A page's POST never answers with a page,
// because that page could not be reloaded or returned to.
type Result struct {
	// Entry is what was typed, and why it was refused.
	Entry views.Entry
	// Value is anything else for the page. Requests share it, so nothing may change it. Its JSON counts as its size.
	Value any
	// Problem is a failure that belongs to no one form. The layout shows it above the page.
	Problem string
	// Status is the page's, if that is not 200.
	Status int
	// IsSecret has it forgotten sooner.
	IsSecret bool

	id, session, path string
}

// ID tells one result from another. It is empty where there is none.
func (r Result) ID() string { return r.id }

// Show redirects to the page at address, which finds the result with ResultOf or in its Request.
func Show(c echo.Context, address string, result Result) error {
	page, err := url.Parse(address)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	lifetime := resultLifetime
	if result.IsSecret {
		lifetime = secretLifetime
	}
	result.id = fleet.NewID()
	result.session = Caller(c).Credential
	result.path = page.Path
	siteOf(c.Request().Context()).results.put(Caller(c).ID, result.id, result, len(encoded), lifetime)
	if result.Status >= http.StatusBadRequest {
		c.Set(refusedWith, result.Status)
	}
	return Redirect(c, address, resultParam, result.id)
}

// Refuse goes back to the form at address, with what was typed and why it was refused.
func Refuse(c echo.Context, address string, refusal error) error {
	result, err := RefusedResult(c, refusal)
	if err != nil {
		return err
	}
	return Show(c, address, result)
}

// ResultOf is the result that the request's address names, or else the zero Result.
func ResultOf(c echo.Context) Result {
	return resultAt(c.Request().Context(), Caller(c), c.Request().URL)
}

// resultAt finds a result only for the session and the page that it was made for.
// One that was made while nobody was signed in is for whoever has its address.
func resultAt(ctx context.Context, caller auth.Caller, address *url.URL) Result {
	if !strings.Contains(address.RawQuery, resultParam) {
		return Result{}
	}
	result, _ := siteOf(ctx).results.get(address.Query().Get(resultParam))
	if result.path != address.Path || result.session != "" && result.session != caller.Credential {
		return Result{}
	}
	return result
}

// withoutResult is the address for links, which must not carry a result on.
func withoutResult(address *url.URL) string {
	if !address.Query().Has(resultParam) {
		return address.RequestURI()
	}
	return views.Address(address.RequestURI(), resultParam, "")
}

// RefusedResult has what was typed and why it was refused. It passes on an error that is not the person's to mend.
func RefusedResult(c echo.Context, refusal error) (Result, error) {
	entry, err := refusedEntry(c, refusal)
	return Result{Entry: entry, Status: ProblemOf(refusal).Status}, err
}

// refusedEntry keeps what was posted, with each problem beside the input of its name.
// It passes on an error that is not the person's to mend.
func refusedEntry(c echo.Context, refusal error) (views.Entry, error) {
	known, isKnown := errors.AsType[*apperr.Error](refusal)
	if !isKnown || known.Code == apperr.NotFound {
		return views.Entry{}, refusal
	}
	shown := apperr.Error{Code: known.Code, Message: known.Message}
	for _, problem := range known.Problems {
		if c.Request().PostForm.Has(strings.TrimPrefix(problem.Path, "/")) {
			shown.Problems = append(shown.Problems, problem)
		}
	}
	return views.Entry{Typed: TypedOf(c), Refusal: &shown}, nil
}

// TypedOf is what was posted, but for passwords.
func TypedOf(c echo.Context) url.Values {
	typed := maps.Clone(c.Request().PostForm)
	for _, name := range []string{"current", "password", "again", pageLoadInput} {
		delete(typed, name)
	}
	return typed
}
