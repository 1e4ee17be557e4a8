package handlers

import (
	"context"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/auth"
)

// Recheck says who a request's credential stands for now, or fails once it is no longer valid.
// The hub calls it before every push to every viewer, so it must answer from memory,
// and must not count as the person's activity.
type Recheck func(ctx context.Context) (auth.Caller, error)

type signedIn struct {
	caller  auth.Caller
	recheck Recheck
}

type signedInKey struct{}

// SetCaller records who made the request.
func SetCaller(c echo.Context, caller auth.Caller, recheck Recheck) {
	request := c.Request()
	c.SetRequest(request.WithContext(context.WithValue(request.Context(), signedInKey{}, signedIn{caller, recheck})))
}

// CallerFrom returns who made the request of this context, and whether anyone is signed in.
func CallerFrom(ctx context.Context) (auth.Caller, bool) {
	found, isSignedIn := ctx.Value(signedInKey{}).(signedIn)
	return found.caller, isSignedIn
}

// Caller returns who made the request. The signed-out are the zero Caller, who may do nothing.
func Caller(c echo.Context) auth.Caller {
	caller, _ := CallerFrom(c.Request().Context())
	return caller
}

// RecheckOf returns what SetCaller was given.
func RecheckOf(c echo.Context) Recheck {
	found, _ := c.Request().Context().Value(signedInKey{}).(signedIn)
	return found.recheck
}
