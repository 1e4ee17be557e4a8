package providers

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/internal/model/ops"
)

func TestOnlyAnOperationThatStandsStillIsGivenUp(t *testing.T) {
	paused := ops.Progress{Controls: []ops.Control{ops.Resume}}
	for name, tc := range map[string]struct {
		look func(hour int) (ops.Progress, error)
		ends bool
	}{
		"no progress": {func(int) (ops.Progress, error) { return ops.Progress{Done: 1, Total: 3}, nil }, true},
		"unreadable":  {func(int) (ops.Progress, error) { return ops.Progress{}, errors.New("not found") }, true},
		"slow":        {func(hour int) (ops.Progress, error) { return ops.Progress{Done: hour / 20, Total: 9}, nil }, false},
		"paused":      {func(int) (ops.Progress, error) { return paused, nil }, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			job := Job{Run: &ops.Run{Learned: map[string]string{}}}
			for hour := range 72 {
				progress, _ := job.EndIfStalled(tc.look(hour))
				if ended := progress.State == ops.StateUnknown; ended != (tc.ends && hour > 24) {
					t.Fatalf("%s: after %d hours it is %+v", name, hour, progress)
				}
				time.Sleep(time.Hour)
			}
		})
	}
}
