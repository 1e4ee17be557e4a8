package mirror_test

import (
	"testing"
	"time"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

func TestPrunedWorkDoesNotComeBackAsOutsideWork(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	_, sink, _ := start(t, s, red)
	cutoff := time.Now().AddDate(0, 0, -30)
	old := cutoff.Add(-time.Minute)
	note := func(key string, started time.Time) {
		sink.Note(fleet.Activity{Cluster: "a", Key: key, Title: key, State: fleet.StateSucceeded, Started: started, Ended: started})
		list(sink, nil, cluster("a", "red-1", ""))
	}
	list(sink, nil, cluster("a", "red-1", ""))
	note("theirs", old)
	err := s.Write(ctx, func(tx *store.Tx) error {
		ours := fleet.Operation{ID: "op", Connection: "main", State: fleet.StateSucceeded, Created: old, Ended: old}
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
	page, err := s.Operations(ctx, fleet.Everything, fleet.OperationFilter{})
	if err != nil || len(page.Items) != 1 || page.Items[0].Title != "fresh" {
		t.Errorf("the history holds %+v: %v", page.Items, err)
	}
}
