package handlers

import (
	"time"
)

// SnoozeOf is the length of a snooze. It saturates, so that no number of minutes wraps round to a valid length.
func SnoozeOf(minutes int) time.Duration { return time.Duration(min(minutes, 1<<20)) * time.Minute }
