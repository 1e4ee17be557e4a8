package filters

import (
	"example.com/watchbill/internal/model/accounts"
)

// People narrows the accounts. They are read whole, so the conditions are here and not in the store.
type People struct {
	Search string `query:"q" doc:"Words that must all be part of the name, login, roles or status."`
}

// All lists the accounts that match.
func (f People) All(everyone []accounts.Account) []accounts.Account {
	var found []accounts.Account
	for _, account := range everyone {
		texts := append(account.Scope.RoleNames(), account.Name, account.Login, account.Status.Words())
		if MatchesWords(f.Search, texts...) {
			found = append(found, account)
		}
	}
	return found
}
