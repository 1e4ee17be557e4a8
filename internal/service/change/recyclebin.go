package change

import (
	"context"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/providers"
)

// HasRecycleBin reports whether the connection keeps deleted clusters. It does no I/O.
func (s *Service) HasRecycleBin(connection string) bool { return s.recycler(connection) != nil }

func (s *Service) recycler(name string) providers.Recycler {
	connection, _ := s.registry.Find(name) // without one there is no bin
	recycler, _ := connection.Provider.(providers.Recycler)
	return recycler
}

// Recycled asks the provider whether a deleted cluster is in its recycle bin, and returns nil if it is not.
// Pages repeat the question while they are open, so it takes only the calls that forms and plans leave over.
func (s *Service) Recycled(ctx context.Context, scope auth.Scope, cluster history.DeletedCluster) (*fleet.Recycled, error) {
	recycler := s.recycler(cluster.Connection)
	if recycler == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(providers.Refreshing(ctx), askDeadline)
	defer cancel()
	bin, err := recycler.RecycleBin(ctx)
	if err != nil {
		return nil, providerError(cluster.Connection, err)
	}
	for uid, erased := range bin.Erased {
		if s.store.ClusterID(cluster.Connection, uid) == cluster.ID {
			return &fleet.Recycled{Erased: erased, Panel: s.binPanel(scope, cluster, bin.Panel)}, nil
		}
	}
	return nil, nil
}

// binPanel prefers the cluster's own team's panel to the one for operators, which comes last.
func (s *Service) binPanel(scope auth.Scope, cluster history.DeletedCluster, name string) fleet.ActionID {
	for _, ref := range s.ConnectionPanels(scope, cluster.Connection) {
		team := ref.ID.Target().Team
		if ref.Name == name && (team == cluster.Team || team == "") {
			return ref.ID
		}
	}
	return ""
}
