package handlers

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/service/access"
	"example.com/watchbill/views"
)

func (h People) accountRoutes() []Route {
	profile := &Live{
		View: h.profile, On: []pubsub.Topic{pubsub.TopicAccess, pubsub.TopicAudit}, Personal: true,
		Touches: func(r Request, e pubsub.Event) bool {
			return e.ID == cmp.Or(r.ID, r.Caller.ID) || e.ID == "" && e.Topic == pubsub.TopicAccess
		},
	}
	return []Route{
		{Method: http.MethodGet, Path: "/account", Live: profile},
		{Method: http.MethodPost, Path: "/account/password", Handle: h.changePassword},
		{Method: http.MethodGet, Path: "/people/:id", Live: profile},
		{Method: http.MethodPost, Path: "/people/:id/roles", Handle: h.setRoles},
		{Method: http.MethodPost, Path: "/people/:id/disable", Handle: h.setDisabled(true, "The account is disabled.")},
		{Method: http.MethodPost, Path: "/people/:id/enable", Handle: h.setDisabled(false, "The account is enabled.")},
		{Method: http.MethodPost, Path: "/people/:id/reset", Handle: h.resetPassword},
		{Method: http.MethodPost, Path: "/people/:id/tokens", Handle: h.createToken},
		{Method: http.MethodPost, Path: "/people/:id/revoke", Handle: h.revoke},
		{Method: http.MethodPost, Path: "/people/:id/signout", Handle: h.endSessions},
	}
}

// accountID is the account that the path names, or the caller's own.
func accountID(c echo.Context) string { return cmp.Or(c.Param("id"), Caller(c).ID) }

func accountPath(c echo.Context, id string) string {
	if id == Caller(c).ID {
		return "/account"
	}
	return "/people/" + url.PathEscape(id)
}

func (h People) profile(ctx context.Context, r Request) (views.Page, error) {
	profile, err := h.Access.Profile(ctx, r.Caller, cmp.Or(r.ID, r.Caller.ID))
	if err != nil {
		return views.Page{}, err
	}
	revealed, _ := r.Result.Value.(views.Revealed)
	if revealed.ID != "" {
		revealed.IsEnded, err = h.Access.HasEnded(ctx, revealed.ID)
	}
	return views.Page{Title: profile.Name, Body: views.Profile(views.ProfilePage{
		Profile: profile, Viewer: r.Caller, Teams: h.Access.Teams(), MinPassword: access.MinPassword,
		Entry: r.Result.Entry, Revealed: revealed,
	})}, err
}

// reveal goes to the account's page, with a new secret on it.
func (h People) reveal(c echo.Context, issued access.Issued) error {
	revealed := views.Revealed{Credential: issued.Credential, Secret: issued.Secret}
	if issued.Kind == accounts.CredentialLink {
		revealed.Secret = outsideURL(c.Request().Context(), access.LinkPath(issued.Secret))
	}
	return Show(c, accountPath(c, issued.Person), Result{Value: revealed, IsSecret: true})
}

// refuse goes back to the account's page, unless the caller may not see that either.
func (h People) refuse(c echo.Context, refusal error) error {
	if accountID(c) != Caller(c).ID && !Caller(c).SeesAll() {
		return refusal
	}
	return Refuse(c, accountPath(c, accountID(c)), refusal)
}

// finish goes back to the account's page, saying that a change was made or why it was not.
func (h People) finish(c echo.Context, err error, success string) error {
	if err != nil {
		return h.refuse(c, err)
	}
	Flash(c, success)
	return Redirect(c, accountPath(c, accountID(c)))
}

func (h People) changePassword(c echo.Context) error {
	password, err := newPassword(c)
	if err == nil {
		err = h.Access.ChangePassword(c.Request().Context(), Caller(c), c.FormValue("current"), password, PeerOf(c).Client)
	}
	return h.finish(c, err, "Your password is changed, and your other sessions have ended.")
}

var rolesForm = settingsForm[auth.Scope]{inputs: views.RoleInputs}

func (h People) setRoles(c echo.Context) error {
	ctx, id := c.Request().Context(), accountID(c)
	refusal := h.Access.SetRoles(ctx, Caller(c), id, postedScope(c), c.FormValue("revision"))
	if refusal == nil {
		return h.finish(c, nil, "The roles are saved.")
	}
	profile, err := h.Access.Profile(ctx, Caller(c), id)
	if err != nil {
		return refusal
	}
	return rolesForm.refuse(c, accountPath(c, id), refusal, profile.Scope)
}

func (h People) setDisabled(isDisabled bool, success string) echo.HandlerFunc {
	return func(c echo.Context) error {
		return h.finish(c, h.Access.SetDisabled(c.Request().Context(), Caller(c), accountID(c), isDisabled), success)
	}
}

func (h People) resetPassword(c echo.Context) error {
	link, err := h.Access.ResetPassword(c.Request().Context(), Caller(c), accountID(c))
	if err != nil {
		return h.refuse(c, err)
	}
	return h.reveal(c, link)
}

func (h People) createToken(c echo.Context) error {
	days, _ := strconv.Atoi(c.FormValue("days")) // zero is refused
	token, err := h.Access.CreateToken(c.Request().Context(), Caller(c), accountID(c), access.TokenOrder{
		Name: c.FormValue("name"), Days: days, Limit: auth.Limit{Team: c.FormValue("team"), ReadOnly: c.FormValue("may") != "change"},
	})
	if err != nil {
		return h.refuse(c, err)
	}
	return h.reveal(c, token)
}

func (h People) revoke(c echo.Context) error {
	revoked, err := h.Access.Revoke(c.Request().Context(), Caller(c), accountID(c), c.FormValue("credential"))
	if revoked.Kind == accounts.CredentialToken {
		return h.finish(c, err, "The token “"+revoked.Name+"” is revoked.")
	}
	return h.finish(c, err, "The session has ended.")
}

func (h People) endSessions(c echo.Context) error {
	return h.finish(c, h.Access.EndSessions(c.Request().Context(), Caller(c), accountID(c)), "The sessions have ended.")
}
