package access

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
)

// refreshGrant is a refresh token, with the client and the scopes that it was issued for.
type refreshGrant struct {
	RefreshToken string   `json:"refresh_token"`
	ClientID     string   `json:"client_id,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
}

func (s *Service) sealGrant(given refreshGrant, personID string) []byte {
	plain, _ := json.Marshal(given) // strings always encode
	return s.key.Seal(plain, personID)
}

func (s *Service) openGrant(sealed []byte, personID string) (given refreshGrant, err error) {
	plain, err := s.key.Open(sealed, personID)
	if err != nil {
		return given, err
	}
	if json.Unmarshal(plain, &given) != nil {
		return refreshGrant{RefreshToken: string(plain)}, nil // the first release stored the bare token
	}
	return given, nil
}

// refresh repeats the grant's scopes, without which Okta leaves out the groups and Entra ID may leave out the ID token.
func (at *endpoints) refresh(ctx context.Context, given refreshGrant) (*oauth2.Token, error) {
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {given.RefreshToken}}
	token, err := at.requestToken(ctx, form, given.Scopes)
	if errorCode(err) == "invalid_scope" && !isRefusal(err) && len(given.Scopes) > 0 {
		// The provider may have granted fewer than were asked for.
		return at.requestToken(ctx, form, nil)
	}
	return token, err
}

// refusals are the ways in which providers say that a refresh token is no longer good.
// A code that has other uses too comes with a part of its description.
var refusals = []struct{ code, description string }{
	{"invalid_grant", ""},
	{"interaction_required", ""},                    // Entra ID
	{"consent_required", ""},                        // Entra ID
	{"admin_policy_enforced", ""},                   // Google
	{"not_allowed", ""},                             // Keycloak
	{"invalid_scope", "no longer has"},              // Keycloak
	{"invalid_request", "Refresh token is invalid"}, // Dex
	{"invalid_request", "Refresh token expired"},    // Dex
}

func isRefusal(err error) bool {
	answer, is := errors.AsType[*oauth2.RetrieveError](err)
	if !is || answer.Response.StatusCode >= http.StatusInternalServerError {
		return false
	}
	for _, refusal := range refusals {
		if answer.ErrorCode == refusal.code && strings.Contains(answer.ErrorDescription, refusal.description) {
			return true
		}
	}
	return false
}

// mayBeRefusal reports whether an error could be about the account, and not only about the provider or the client.
func mayBeRefusal(err error) bool {
	answer, is := errors.AsType[*oauth2.RetrieveError](err)
	if !is || isClientFault(err) {
		return false
	}
	switch answer.Response.StatusCode {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		return answer.ErrorCode != "" && answer.ErrorCode != "temporarily_unavailable" && answer.ErrorCode != "server_error"
	case http.StatusInternalServerError:
		// Dex says this both when its connector is down and when that no longer finds the user.
		return answer.ErrorCode == "invalid_request"
	}
	return false
}
