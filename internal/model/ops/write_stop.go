package ops

import (
	"time"

	"example.com/watchbill/internal/model/auth"
)

// IsForReview reports whether Watchbill itself stopped the writes, which it does after a restore. It accepts nil.
func (s *WriteStop) IsForReview() bool { return s != nil && s.By == auth.Watchbill }

// WriteStop is the switch that stops every write to every provider.
type WriteStop struct {
	By     auth.Actor `json:"by"`
	Reason string     `json:"reason"`
	Since  time.Time  `json:"since"`
}
