package providertest_test

import (
	"errors"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/providertest"
)

func TestReplaceRemovesOnlyAfterAWholeListingOfItsOwnSource(t *testing.T) {
	var sink providertest.Sink
	sink.Put("clusters", fleet.Cluster{Key: "a"}, fleet.Cluster{Key: "b"})
	sink.Put("groups", fleet.Group{Cluster: "a", Key: "x"}, fleet.Group{Cluster: "b", Key: "x"})
	for _, outcome := range []struct {
		err  error
		left int
	}{{errors.New("cut short"), 2}, {nil, 1}} {
		_ = sink.Replace("clusters", func(put func(...fleet.Record)) error {
			put(fleet.Cluster{Key: "a"})
			return outcome.err
		})
		if left := sink.Clusters(); len(left) != outcome.left || len(left[0].Groups) != 1 {
			t.Errorf("after %v: %d clusters, the first with %d groups", outcome.err, len(left), len(left[0].Groups))
		}
	}
}

func TestDumpReachesWhereASecretCouldHide(t *testing.T) {
	var sink providertest.Sink
	sink.Put("all", fleet.Cluster{Key: "a", Facts: []fleet.Fact{{Value: "in-a-fact"}}, Private: []byte(`"in-private"`)})
	sink.Note(ops.Activity{Message: "in-a-note"})
	sink.Report("all", errors.New("in-an-error"))
	for _, text := range []string{"in-a-fact", "in-private", "in-a-note", "in-an-error"} {
		if !strings.Contains(sink.Dump(), text) {
			t.Errorf("%s is not in %s", text, sink.Dump())
		}
	}
}
