package mirror

import (
	"cmp"
	"context"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

// activityPatience is how long outside work may go without news before its end counts as unknown.
const activityPatience = 24 * time.Hour

// record keeps an activity among the operations, unless it is one of our own or has not changed.
func (f *feed) record(ctx context.Context, tx *store.Tx, activity fleet.Activity) error {
	id := f.mirror.store.ActivityID(f.Name, activity.Key)
	if isOwn, err := tx.IsOwnTask(ctx, id); isOwn || err != nil {
		return err
	}
	op, err := tx.Operation(ctx, fleet.Everything, id)
	isNew := fleet.CodeOf(err) == fleet.NotFound
	if isNew {
		if isOld, err := tx.MayBePruned(ctx, activity); isOld || err != nil {
			return err
		}
		op, err = f.newActivity(ctx, tx, id, activity)
	}
	if fleet.CodeOf(err) == fleet.NotFound {
		return nil // its cluster is not mirrored, so no team can be told
	}
	if err != nil || op.State == activity.State && op.Progress.Message == activity.Message {
		return err
	}
	op.State, op.Progress.Message, op.Ended = activity.State, activity.Message, activity.Ended
	if op.Expires = tx.Now.Add(activityPatience); !op.State.IsOpen() {
		op.Expires, op.Ended = time.Time{}, cmp.Or(op.Ended, tx.Now)
	}
	if isNew {
		return tx.AddOperation(ctx, op, nil)
	}
	return tx.SaveOperation(ctx, op)
}

func (f *feed) newActivity(ctx context.Context, tx *store.Tx, id string, activity fleet.Activity) (fleet.Operation, error) {
	cluster, err := tx.ClusterByKey(ctx, f.Name, activity.Cluster)
	started, actor := cmp.Or(activity.Started, tx.Now), cmp.Or(activity.Actor, f.Definition.Title)
	if activity.Origin == fleet.FromUpkeep {
		actor = fleet.Watchbill.Name
	}
	return fleet.Operation{
		ID: id, Origin: cmp.Or(activity.Origin, fleet.FromOutside), Title: activity.Title, Requester: fleet.Actor{Name: actor},
		Connection: f.Name, Provider: f.Definition.Name, ClusterID: cluster.ID, ClusterName: cluster.Name, Team: cluster.Team,
		Kind: fleet.KindActivity, Revision: 1, HasStarted: true, Created: started, Started: started,
		Run: fleet.Run{Learned: map[string]string{learnedKey: activity.Key}},
	}, err
}

// learnedKey is where an activity's run keeps the provider's id for it.
const learnedKey = "key"

func (f *feed) OpenActivities(ctx context.Context) (keys []string, err error) {
	unsettled, err := f.mirror.store.UnsettledOperations(ctx)
	for _, op := range unsettled {
		if op.Kind == fleet.KindActivity && op.Connection == f.Name && op.Run.Learned[learnedKey] != "" {
			keys = append(keys, op.Run.Learned[learnedKey])
		}
	}
	return keys, err
}
