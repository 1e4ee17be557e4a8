package api

import (
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
)

// teamsResource is the teams and who is in them.
type teamsResource struct{ handlers.Services }

func (h teamsResource) register(api *API) {
	Resource(api, get("/teams", "List the caller's teams"), h.list)
	Resource(api, get("/teams/{id}/people", "List who has a role in a team"), h.members)
}

func (h teamsResource) list(_ context.Context, caller auth.Caller, _ *struct{}) (lists.Page[fleet.Team], error) {
	return WholeList(h.Owners.Teams(caller.Scope)), nil
}

func (h teamsResource) members(ctx context.Context, caller auth.Caller, in *ByID) (lists.Page[accounts.TeamMember], error) {
	teams, err := h.Access.TeamMembers(ctx, caller.Scope)
	if err != nil {
		return lists.Page[accounts.TeamMember]{}, err
	}
	for _, team := range teams {
		if team.Name == in.ID {
			return WholeList(team.People), nil
		}
	}
	return lists.Page[accounts.TeamMember]{}, apperr.ErrNotFound
}
