// Package repair is the queue in which failed members wait for a decision, and the guardrails around it.
//
// The rules are methods of ward, which is one cluster as read at one time, and do no I/O. The
// background loop and every person's act go through the same transaction: read the ward, bring
// it up to date, act, and store what changed.
package repair

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/service/change"
	"example.com/watchbill/internal/service/mirror"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

const (
	defaultSteady = 30 * time.Second
	// together is how close in time failures in one zone are to count as one incident.
	together = 10 * time.Minute
	// askedLife is how long a person's request waits for a decision.
	askedLife = 72 * time.Hour
	// outsideDeadline is how long a repair that has no operation of ours may take before it asks for attention.
	outsideDeadline = time.Hour
	// attemptMemory is how long a member must stay well for its attempts to be forgotten.
	attemptMemory = 24 * time.Hour
	historyShown  = 30 * 24 * time.Hour
)

// Options are what a Service works with.
type Options struct {
	Store  *store.Store
	Mirror *mirror.Mirror
	Change *change.Service
	// Steady, if not zero, replaces how long a member must stay healthy for its request to
	// close, and how long a failure must stand unopposed before any automatic approval.
	Steady time.Duration
	Log    *slog.Logger
}

// Service is the use cases of repair, shared by pages and the API.
type Service struct {
	store  *store.Store
	mirror *mirror.Mirror
	change *change.Service
	steady time.Duration
	log    *slog.Logger
	// started is when this process began to watch, or last saw the clock go back. No wait counts from before it.
	// lastSeen is the time of the last transaction. Both change only within one.
	started, lastSeen time.Time
}

// New makes the service, and has o.Change ask it before any repair is sent. Nothing is raised until Run.
func New(o Options) *Service {
	s := &Service{
		store: o.Store, mirror: o.Mirror, change: o.Change, steady: cmp.Or(o.Steady, defaultSteady), log: o.Log,
		started: o.Store.Now().Truncate(time.Millisecond),
	}
	s.lastSeen = s.started
	o.Change.GuardRepairs(s.guard)
	return s
}

// guard is the last check before a repair's first write, after the provider has read the member's health and identity again.
func (s *Service) guard(ctx context.Context, op ops.Operation) error {
	var verdict error
	err := s.inWard(ctx, op.ClusterID, func(_ *store.Tx, w *ward) error {
		switch r := w.find(op.Repair); {
		case r == nil || r.Operation != op.ID || r.State != ops.StateRunning:
			verdict = providers.Outdated("Its approval no longer stands.")
		case len(r.Blocks()) > 0:
			verdict = providers.Later(0, "%s", r.Blocks()[0].Reason)
		}
		return nil
	})
	return cmp.Or(err, verdict)
}
