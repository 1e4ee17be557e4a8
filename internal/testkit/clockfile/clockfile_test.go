package clockfile

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockFollowsTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "clock")
	now := Clock(path)
	synctest.Test(t, func(t *testing.T) {
		if offset := time.Until(now()); offset != 0 {
			t.Errorf("without a file the clock is off by %s", offset)
		}
		for _, want := range []time.Duration{25 * time.Hour, -time.Minute, 0} {
			if err := Set(path, want); err != nil {
				t.Fatal(err)
			}
			if offset := time.Until(now()); offset != want {
				t.Errorf("the clock is off by %s, want %s", offset, want)
			}
		}
	})
}
