package providers

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/internal/fleet"
)

func TestOnlyAnOperationThatStandsStillIsGivenUp(t *testing.T) {
	paused := fleet.Progress{Controls: []fleet.Control{fleet.Resume}}
	for name, tc := range map[string]struct {
		look func(hour int) (fleet.Progress, error)
		ends bool
	}{
		"no progress": {func(int) (fleet.Progress, error) { return fleet.Progress{Done: 1, Total: 3}, nil }, true},
		"unreadable":  {func(int) (fleet.Progress, error) { return fleet.Progress{}, errors.New("not found") }, true},
		"slow":        {func(hour int) (fleet.Progress, error) { return fleet.Progress{Done: hour / 20, Total: 9}, nil }, false},
		"paused":      {func(int) (fleet.Progress, error) { return paused, nil }, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			job := Job{Run: &fleet.Run{Learned: map[string]string{}}}
			for hour := range 72 {
				progress, _ := job.EndIfStalled(tc.look(hour))
				if ended := progress.State == fleet.StateUnknown; ended != (tc.ends && hour > 24) {
					t.Fatalf("%s: after %d hours it is %+v", name, hour, progress)
				}
				time.Sleep(time.Hour)
			}
		})
	}
}
