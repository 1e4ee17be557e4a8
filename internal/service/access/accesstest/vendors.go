package accesstest

import (
	"net/url"
	"slices"
	"strings"
)

// Vendor is how one identity provider differs from the others. docs/sign-on.md says where each was read.
type Vendor struct {
	// Scopes are those that the client may ask for. Discovery also lists OtherClientsScopes.
	Scopes, OtherClientsScopes []string
	// GivesRefreshToken judges an authorization request, and whether it showed the consent screen.
	GivesRefreshToken func(request url.Values, asksConsent bool) bool
	// Claims go into the ID token and the user info.
	Claims func(user User, scopes []string) (inToken, inUserInfo Claims)
	// Rotates has each refresh token work once.
	Rotates bool
	// LostUnlessRepeated is a scope that a refresh has only if it asks for it again.
	LostUnlessRepeated string

	OmitsIDTokenOnRefresh bool
	RefusesScopeOnRefresh bool
	NeedsBasicAuth        bool

	// Refusals are its ways to say that a refresh token is no longer good.
	Refusals []Refusal
	// Outage, WrongSecret and WiderScope say nothing about the user.
	Outage, WrongSecret, WiderScope Refusal
}

func forOfflineScope(request url.Values, _ bool) bool {
	return slices.Contains(strings.Fields(request.Get("scope")), "offline_access")
}

// profile has no groups claim for a user without groups, as with every vendor here.
func profile(user User, withGroups bool) Claims {
	claims := Claims{"email": user.Email, "email_verified": true}
	if withGroups && len(user.Groups) > 0 {
		claims["groups"] = user.Groups
	}
	return claims
}

// EntraID is Microsoft's v2.0 endpoint, for an application that has the groups claim.
func EntraID() Vendor {
	const maxGroups = 200
	return Vendor{
		Scopes:            []string{"openid", "profile", "email", "offline_access"},
		GivesRefreshToken: forOfflineScope,
		Claims: func(user User, _ []string) (Claims, Claims) {
			inToken := profile(user, len(user.Groups) <= maxGroups)
			if len(user.Groups) > maxGroups {
				inToken["_claim_names"] = Claims{"groups": "src1"}
				inToken["_claim_sources"] = Claims{"src1": Claims{"endpoint": "https://graph.example.com/getMemberObjects"}}
			}
			delete(inToken, "email_verified")
			return inToken, Claims{"email": user.Email}
		},
		LostUnlessRepeated: "openid",
		Refusals: []Refusal{
			{400, "invalid_grant", "AADSTS50173: The provided grant has expired due to it being revoked."},
			{400, "interaction_required", "AADSTS50076: You must use multi-factor authentication."},
			{400, "consent_required", "AADSTS65001: The user or administrator has not consented to use the application."},
		},
		Outage:      Refusal{400, "temporarily_unavailable", "The server is too busy."},
		WrongSecret: Refusal{401, "invalid_client", "AADSTS7000215: Invalid client secret provided."},
		WiderScope:  Refusal{400, "invalid_scope", "AADSTS70011: The scope is not valid."},
	}
}

// Google has no groups and no offline_access scope.
func Google() Vendor {
	return Vendor{
		Scopes: []string{"openid", "email", "profile"},
		GivesRefreshToken: func(request url.Values, asksConsent bool) bool {
			return request.Get("access_type") == "offline" && asksConsent
		},
		Claims: func(user User, _ []string) (Claims, Claims) {
			claims := profile(user, false)
			if _, domain, _ := strings.Cut(user.Email, "@"); domain != "gmail.com" {
				claims["hd"] = domain
			}
			return claims, claims
		},
		Refusals: []Refusal{
			{400, "invalid_grant", "Token has been expired or revoked."},
			{400, "admin_policy_enforced", "Access to your account data is restricted by policies within your organization."},
		},
		Outage:      Refusal{500, "internal_failure", ""},
		WrongSecret: Refusal{401, "invalid_client", "Unauthorized"},
		WiderScope:  Refusal{400, "invalid_scope", "Bad Request"},
	}
}

// Okta is the org authorization server, whose ID tokens leave the groups to the user info.
func Okta() Vendor {
	return Vendor{
		Scopes:            []string{"openid", "email", "profile", "address", "phone", "offline_access", "groups"},
		GivesRefreshToken: forOfflineScope,
		Claims: func(user User, scopes []string) (Claims, Claims) {
			return profile(user, false), profile(user, slices.Contains(scopes, "groups"))
		},
		Rotates:            true,
		LostUnlessRepeated: "groups",
		Refusals:           []Refusal{{400, "invalid_grant", "The refresh token is invalid or expired."}},
		Outage:             Refusal{429, "", ""},
		WrongSecret:        Refusal{401, "invalid_client", "The client secret supplied for a confidential client is invalid."},
		WiderScope:         Refusal{400, "invalid_scope", "The scope was not granted."},
	}
}

// Keycloak is a realm in which another client has a scope named groups, and this one a mapper of its own.
func Keycloak() Vendor {
	return Vendor{
		Scopes:             []string{"openid", "profile", "email", "roles", "offline_access"},
		OtherClientsScopes: []string{"groups"},
		GivesRefreshToken:  func(url.Values, bool) bool { return true },
		Claims:             func(user User, _ []string) (Claims, Claims) { return profile(user, true), profile(user, true) },
		Rotates:            true,
		Refusals: []Refusal{
			{400, "invalid_grant", "User disabled"},
			{400, "not_allowed", "Offline tokens not allowed for the user or client"},
			{400, "invalid_scope", "Client no longer has requested consent from user"},
		},
		Outage:      Refusal{500, "unknown_error", ""},
		WrongSecret: Refusal{401, "unauthorized_client", "Invalid client or Invalid client credentials"},
		WiderScope:  Refusal{400, "invalid_scope", "Invalid scopes"},
	}
}

// Dex is release 2.45. Its Outage is also what it says of a user whom its connector no longer finds.
func Dex() Vendor {
	return Vendor{
		Scopes:            []string{"openid", "email", "groups", "profile", "offline_access"},
		GivesRefreshToken: forOfflineScope,
		Claims: func(user User, scopes []string) (Claims, Claims) {
			claims := profile(user, slices.Contains(scopes, "groups"))
			return claims, claims
		},
		Rotates: true,
		Refusals: []Refusal{
			{400, "invalid_request", "Refresh token is invalid or has already been claimed by another client."},
			{400, "invalid_request", "Refresh token expired."},
		},
		Outage:      Refusal{500, "invalid_request", ""},
		WrongSecret: Refusal{401, "invalid_client", "Invalid client credentials."},
		WiderScope:  Refusal{400, "invalid_request", "Requested scopes contain unauthorized scope(s)."},
	}
}
