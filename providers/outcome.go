package providers

import (
	"errors"
	"time"

	"example.com/watchbill/internal/fleet"
)

// ProgressOf says where an error leaves an operation, and how long to wait before trying again.
func ProgressOf(err error) (fleet.Progress, time.Duration) {
	if outcome, ok := errors.AsType[*notActed](err); ok {
		return fleet.Progress{State: outcome.state, Message: err.Error()}, outcome.wait
	}
	return fleet.Progress{State: fleet.StateRunning, Message: err.Error()}, 0
}
