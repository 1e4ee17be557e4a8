package change

import (
	"context"
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/service/connections"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

// Panels lists those of a cluster, its groups and members that the scope may open. It does no I/O.
func (s *Service) Panels(scope auth.Scope, cluster *fleet.Detail) []display.PanelRef {
	connection, _ := s.registry.Find(cluster.Connection) // without one there are no panels
	return panels(scope, connection, cluster, cluster.Team)
}

// ConnectionPanels lists a connection's own panels, once for each team that may create there. It does no I/O.
func (s *Service) ConnectionPanels(scope auth.Scope, name string) []display.PanelRef {
	connection, _ := s.registry.Find(name)
	refs := []display.PanelRef{}
	for _, team := range s.creatingTeams(scope, name) {
		refs = append(refs, panels(scope, connection, nil, team)...)
	}
	return refs
}

func panels(scope auth.Scope, connection connections.Connection, cluster *fleet.Detail, team string) []display.PanelRef {
	refs := []display.PanelRef{}
	if paneler, hasPanels := connection.Provider.(providers.Paneler); hasPanels {
		for _, ref := range paneler.Panels(cluster) {
			if scope.Can(rightToOpen(ref), team) {
				ref.ID = targetOf(connection.Name, cluster, team, ref.Name, ref.Group, ref.Member).ID()
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

func rightToOpen(ref display.PanelRef) auth.Right {
	switch {
	case ref.Secret:
		return auth.Administer
	case ref.Sensitive:
		return auth.Change
	}
	return auth.See
}

// Panel fetches a panel. A secret one opens only if reveal says that the caller means to, and only once that is audited.
func (s *Service) Panel(ctx context.Context, caller auth.Caller, id fleet.ActionID, reveal bool) (display.Panel, error) {
	ctx, cancel := context.WithTimeout(ctx, askDeadline)
	defer cancel()
	sub, ref, err := s.locatePanel(ctx, caller.Scope, id)
	if err != nil {
		return display.Panel{}, err
	}
	if ref.Secret {
		if !reveal {
			return display.Panel{}, apperr.Errorf(apperr.Forbidden, "This holds a secret, so it opens only through Reveal, which is recorded.")
		}
		if err := s.auditReveal(ctx, caller.Actor, sub, ref); err != nil {
			return display.Panel{}, err
		}
	}
	panel, err := sub.connection.Provider.(providers.Paneler).Panel(ctx, s.request(ctx, sub, ""))
	if err != nil {
		return display.Panel{}, providerError(sub.Connection, err)
	}
	resolveLinks(panel, sub, offers(caller.Scope, sub.connection, sub.cluster, sub.team))
	return panel, nil
}

// RefreshPanel fetches an open panel again, with the calls that forms and plans leave over. It never fetches a secret one.
func (s *Service) RefreshPanel(ctx context.Context, caller auth.Caller, id fleet.ActionID) (display.Panel, error) {
	return s.Panel(providers.Refreshing(ctx), caller, id, false)
}

func (s *Service) locatePanel(ctx context.Context, scope auth.Scope, id fleet.ActionID) (subject, display.PanelRef, error) {
	sub, err := s.locate(ctx, scope, auth.See, id.Target())
	if err != nil {
		return sub, display.PanelRef{}, err
	}
	for _, ref := range panels(auth.Everything, sub.connection, sub.cluster, sub.team) {
		if ref.ID != sub.ID() {
			continue
		}
		if err = scope.Require(rightToOpen(ref), sub.team); err == nil && ref.Unavailable != "" {
			err = apperr.Errorf(apperr.Conflict, "%s", ref.Unavailable)
		}
		return sub, ref, err
	}
	return sub, display.PanelRef{}, apperr.ErrNotFound
}

func (s *Service) auditReveal(ctx context.Context, actor auth.Actor, sub subject, ref display.PanelRef) error {
	of := sub.Connection
	if sub.cluster != nil {
		of = sub.cluster.Name
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		return tx.Audit(ctx, history.AuditEntry{
			Actor: actor, Action: "secret.reveal", Team: sub.team, Object: sub.Cluster, Summary: "Revealed “" + ref.Title + "” of " + of + ".",
		})
	})
}

// resolveLinks gives each link its action's id, and drops those that are not on offer.
func resolveLinks(panel display.Panel, sub subject, offered []fleet.Action) {
	available := map[fleet.ActionID]bool{}
	for _, action := range offered {
		available[action.ID] = action.Unavailable == ""
	}
	for _, block := range panel.Blocks {
		if block.Table == nil {
			continue
		}
		for i := range block.Table.Rows {
			row := &block.Table.Rows[i]
			for j, link := range row.Links {
				row.Links[j].ID = targetOf(sub.Connection, sub.cluster, sub.team, link.Action, link.Group, link.Member).ID()
			}
			row.Links = slices.DeleteFunc(row.Links, func(link display.Link) bool { return !available[link.ID] })
		}
	}
}
