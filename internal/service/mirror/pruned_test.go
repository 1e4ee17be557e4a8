package mirror_test

import (
	"testing"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

func TestPrunedWorkDoesNotComeBackAsOutsideWork(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	_, sink, _ := start(t, s, red)
	cutoff := time.Now().AddDate(0, 0, -30)
	old := cutoff.Add(-time.Minute)
	note := func(key string, started time.Time) {
		sink.Note(ops.Activity{Cluster: "a", Key: key, Title: key, State: ops.StateSucceeded, Started: started, Ended: started})
		list(sink, nil, cluster("a", "red-1", ""))
	}
	list(sink, nil, cluster("a", "red-1", ""))
	note("theirs", old)
	err := s.Write(ctx, func(tx *store.Tx) error {
		ours := ops.Operation{ID: "op", Connection: "main", State: ops.StateSucceeded, Created: old, Ended: old}
		ours.Run.Tasks = []string{"ours", "undated"}
		if err := tx.AddOperation(ctx, ours, nil); err != nil {
			return err
		}
		_, err := tx.PruneOperations(ctx, cutoff, 10)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	note("theirs", old)
	note("ours", old.Add(time.Hour)) // the provider's clock is ahead
	note("undated", time.Time{})
	note("fresh", time.Now())
	page, err := s.Operations(ctx, auth.Everything, filters.Operations{})
	if err != nil || len(page.Items) != 1 || page.Items[0].Title != "fresh" {
		t.Errorf("the history holds %+v: %v", page.Items, err)
	}
}
