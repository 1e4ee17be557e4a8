package store

import (
	"context"
	"errors"

	"example.com/watchbill/internal/fleet"
)

func scanDeletedCluster(scan scanner) (c fleet.DeletedCluster, err error) {
	err = scan(&c.ID, &c.Team, &c.Connection, &c.Name, &c.Kind, &c.Version, &c.Namespace, &c.Project, &c.Environment,
		fromMillis{&c.Created}, fromMillis{&c.Deleted})
	c.IsSeen = true
	return c, err
}

// recordDeletions remembers the clusters that have gone, and forgets that of any which have come back.
func (s *Store) recordDeletions(ctx context.Context, gone map[string]fleet.DeletedCluster, added []string) (err error) {
	var returned []string
	if len(added) > 0 {
		returned, err = all(ctx, s.main, column[string],
			`SELECT id FROM deleted_clusters WHERE id IN (SELECT value FROM json_each(?))`, toJSON(added))
	}
	if err != nil || len(gone)+len(returned) == 0 {
		return err
	}
	return s.Write(ctx, func(tx *Tx) (err error) {
		for _, id := range returned {
			err = errors.Join(err, tx.main.run(ctx, `DELETE FROM deleted_clusters WHERE id = ?`, id))
		}
		for _, c := range gone {
			err = errors.Join(err, tx.rememberOwner(ctx, c.ID, c.Team), tx.addDeletedCluster(ctx, c))
		}
		return err
	})
}

func (tx *Tx) addDeletedCluster(ctx context.Context, c fleet.DeletedCluster) error {
	return tx.main.run(ctx, `REPLACE INTO deleted_clusters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		c.ID, c.Team, c.Connection, c.Name, c.Kind, c.Version, c.Namespace, c.Project, c.Environment,
		millis(c.Created), millis(c.Deleted))
}

// DeletedCluster returns what is known of a cluster that is not in the mirror, if the scope sees the team that last had it.
func (q Queries) DeletedCluster(ctx context.Context, scope fleet.Scope, id string) (fleet.DeletedCluster, error) {
	cluster, err := one(ctx, q.main, scanDeletedCluster, `SELECT * FROM deleted_clusters WHERE id = ?`, id)
	if errors.Is(err, fleet.ErrNotFound) {
		cluster, err = q.clusterFromHistory(ctx, id)
	}
	if err != nil {
		return fleet.DeletedCluster{}, err
	}
	if !scope.Can(fleet.See, cluster.Team) {
		return fleet.DeletedCluster{}, fleet.ErrNotFound
	}
	if cluster.Deletion, err = q.deletionOf(ctx, scope, id); err != nil {
		return fleet.DeletedCluster{}, err
	}
	if !cluster.IsSeen && cluster.Deletion != nil && cluster.Deletion.State == fleet.StateSucceeded {
		cluster.IsSeen, cluster.Deleted = true, cluster.Deletion.Ended
	}
	return cluster, nil
}

// clusterFromHistory tells what it can of a cluster whose going was not recorded, as when the cache was lost meanwhile.
func (q Queries) clusterFromHistory(ctx context.Context, id string) (fleet.DeletedCluster, error) {
	// One that is mirrored is missing only from the caller's scope.
	isMirrored, err := one(ctx, q.cache, column[bool], `SELECT EXISTS (SELECT 1 FROM clusters WHERE id = ?)`, id)
	if err != nil {
		return fleet.DeletedCluster{}, err
	}
	if isMirrored || id == "" {
		return fleet.DeletedCluster{}, fleet.ErrNotFound
	}
	last, err := one(ctx, q.main, document[fleet.Operation],
		`SELECT operation FROM operations WHERE cluster_id = ? ORDER BY n DESC LIMIT 1`, id)
	if err != nil {
		return fleet.DeletedCluster{}, err
	}
	team, err := q.LastOwner(ctx, id)
	if errors.Is(err, fleet.ErrNotFound) {
		team, err = last.Team, nil
	}
	return fleet.DeletedCluster{ID: id, Team: team, Connection: last.Connection, Name: last.ClusterName}, err
}

// deletionOf finds the cluster's delete operation, unless a later change shows that the cluster came back.
func (q Queries) deletionOf(ctx context.Context, scope fleet.Scope, id string) (*fleet.Operation, error) {
	var op fleet.Operation
	var action fleet.ActionID
	w := inScope(scope).and("cluster_id = ? AND state IN ('succeeded', 'running') AND plan IS NOT NULL", id)
	err := q.main.each(ctx, func(scan scanner) error { return scan(fromJSON{&op}, &action) },
		`SELECT operation, coalesce(plan ->> 'action', '') FROM operations INDEXED BY operations_by_cluster`+
			w.String()+` ORDER BY n DESC LIMIT 1`, w.args...)
	if target := action.Target(); err != nil || target.Action != "delete" || target.Group+target.Member != "" {
		return nil, err
	}
	return &op, nil
}

// ClusterName names a cluster in scope, deleted or not, for a label. It is empty if that cannot be told.
func (q Queries) ClusterName(ctx context.Context, scope fleet.Scope, id string) string {
	if cluster, err := q.Cluster(ctx, scope, id); err == nil {
		return cluster.Name
	}
	deleted, _ := q.DeletedCluster(ctx, scope, id)
	return deleted.Name
}
