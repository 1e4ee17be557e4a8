package access

import (
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"
)

// scopeSets lists what a sign-on asks for: the first set, and each later one if the provider refuses the one before.
// Discovery alone cannot tell, since Keycloak lists scopes there that it denies to this client or user.
func scopeSets(configured []string, provider *oidc.Provider) [][]string {
	if slices.Contains(configured, oidc.ScopeOpenID) {
		return [][]string{configured}
	}
	if configured != nil {
		return [][]string{append([]string{oidc.ScopeOpenID}, configured...)}
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	_ = provider.Claims(&offered) // the list is optional
	isUnknown := func(scope string) bool { return !slices.Contains(offered.Scopes, scope) }

	var sets [][]string
	for _, optional := range [][]string{{"groups", oidc.ScopeOfflineAccess}, {oidc.ScopeOfflineAccess}, {"groups"}, {}} {
		if !slices.ContainsFunc(optional, isUnknown) {
			sets = append(sets, append([]string{oidc.ScopeOpenID, "profile", "email"}, optional...))
		}
	}
	return sets
}

// scopesFor bounds the attempt's count, which comes from the browser.
func (at *endpoints) scopesFor(attempt SignOnAttempt) []string {
	return at.scopeSets[min(max(attempt.Retries, 0), len(at.scopeSets)-1)]
}

// refusesScope reports whether an OAuth error code turns down a scope. Keycloak says not_allowed of offline_access.
func refusesScope(code string) bool { return code == "invalid_scope" || code == "not_allowed" }
