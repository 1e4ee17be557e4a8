package nubes

import (
	"context"
	"strings"

	"example.com/watchbill/internal/model/ops"
)

// noteJob puts the instance's last job in the history, and reports whether it has ended.
func (w watcher) noteJob(ctx context.Context, row listed) bool {
	j, err := w.api.job(ctx, row.LastJob.text())
	if err != nil || !j.wasSent() {
		return false
	}
	activity := j.activity(strings.ToLower(row.LastJob.text()))
	activity.Cluster = row.UID
	activity.Title = describeOperation(j.Operation.text()).titleFor(row.Name.text())
	w.sink.Note(activity)
	return activity.State != ops.StateRunning
}

// noteEndedJobs ends the entries of jobs that polling has lost sight of: another job has followed,
// the instance is gone, or they ended while Watchbill was down.
func (w watcher) noteEndedJobs(ctx context.Context) {
	polled := map[string]bool{}
	w.cache.each(func(cached cachedInstance) {
		lastJob := cached.row.LastJob
		polled[strings.ToLower(lastJob.text())] = lastJob != cached.noted
	})
	open, _ := w.sink.OpenActivities(ctx) // The next poll tries again, as it does for a job that cannot be read.
	for _, key := range open {
		if polled[key] {
			continue
		}
		j, err := w.api.job(ctx, key)
		activity := j.activity(key)
		if err == nil && activity.State != ops.StateRunning {
			w.sink.Note(activity)
		}
	}
}

func (j job) activity(key string) ops.Activity {
	activity := ops.Activity{
		Key: key, Origin: ops.FromOutside, State: ops.StateRunning,
		Actor: j.UpdaterLogin.text(), Started: j.DtSubmit.time(), Ended: j.DtFinish.time(),
	}
	if j.DtFinish.isSet() && j.IsSuccessful.isTrue() {
		activity.State = ops.StateSucceeded
	} else if j.DtFinish.isSet() || j.wasRefused() {
		activity.State = ops.StateFailed
	}
	return activity
}
