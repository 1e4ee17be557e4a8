package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/history"
	"example.com/watchbill/internal/model/notices"
	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/providers"
	"example.com/watchbill/store"
)

// These waits are counted in polls, which are seconds.
const (
	// A message goes once no notice has come for quiet, or its first has waited patience. So a storm is one message.
	quiet    = 5
	patience = 60
	// A failed delivery is tried again after a wait that doubles from firstRetry to lastRetry.
	firstRetry = 5
	lastRetry  = 600
	// remindEvery is how often Alertmanager is told again of what is open, since it forgets when it restarts.
	remindEvery = 60
)

const (
	maxBatch    = 1000
	giveUpAfter = 24 * time.Hour
	sendTimeout = 20 * time.Second
)

// sender is a destination at work.
type sender struct {
	Destination
	files  providers.Options
	client *http.Client
	posted *reconcile.Queue

	// Only deliver uses these.
	retryAt, reminded time.Time
	backoff           time.Duration

	mu        sync.Mutex
	delivered time.Time
	problem   string
}

func newSender(destination Destination, files providers.Options) *sender {
	files.Wrap = func(transport http.RoundTripper) http.RoundTripper { return transport }
	return &sender{Destination: destination, files: files, client: files.Client(), posted: reconcile.NewQueue()}
}

// attempt sends once, and notes how that went.
func (o *sender) attempt(ctx context.Context, notices []notices.Notice, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := o.send(ctx, notices, now)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		o.problem = err.Error()
	} else {
		o.problem, o.delivered = "", now
	}
	return err
}

// deliver sends what is due, and says how long it may rest if nothing more is posted.
func (s *Service) deliver(ctx context.Context, o *sender) (rest time.Duration, err error) {
	now, idle := s.Store.Now(), remindEvery*s.Poll
	switch {
	case s.Store.AwaitsReview(): // a restored database may be a drill, which must not page anyone
		return firstRetry * s.Poll, nil
	case now.Before(o.retryAt):
		return min(o.retryAt.Sub(now), idle), nil
	}
	notices, err := s.Store.Outbox(ctx, o.Name, maxBatch)
	switch {
	case err != nil:
		return 0, err
	case len(notices) == 0:
		return idle, s.remind(ctx, o, now)
	case now.Sub(notices[len(notices)-1].At) < quiet*s.Poll && now.Sub(notices[0].At) < patience*s.Poll:
		return s.Poll, nil
	}
	return s.Poll, s.deliverBatch(ctx, o, notices, now)
}

func (s *Service) deliverBatch(ctx context.Context, o *sender, batch []notices.Notice, now time.Time) error {
	failure := o.attempt(ctx, batch, now)
	if failure == nil {
		o.backoff = 0
		return s.Store.Write(ctx, func(tx *store.Tx) error { return tx.ClearOutbox(ctx, o.Name, batch[len(batch)-1].ID) })
	}
	o.backoff = min(max(2*o.backoff, firstRetry*s.Poll), lastRetry*s.Poll)
	o.retryAt = s.Store.Now().Add(o.backoff)

	stale := slices.DeleteFunc(batch, func(n notices.Notice) bool { return now.Sub(n.At) < giveUpAfter })
	if len(stale) == 0 || ctx.Err() != nil {
		return failure
	}
	return errors.Join(failure, s.Store.Write(ctx, func(tx *store.Tx) error {
		return errors.Join(tx.ClearOutbox(ctx, o.Name, stale[len(stale)-1].ID), tx.Audit(ctx, history.AuditEntry{
			Actor: auth.Watchbill, Action: "notification.drop",
			Summary: fmt.Sprintf("Gave up on %d of the notices for %s after a day: %v.", len(stale), o.Name, failure),
		}))
	}))
}

func (s *Service) remind(ctx context.Context, o *sender, now time.Time) error {
	if o.Type != typeAlertmanager || now.Sub(o.reminded) < remindEvery*s.Poll {
		return nil
	}
	o.reminded = now
	alerts, err := s.Store.Alerts(ctx)
	var open []notices.Notice
	for _, alert := range alerts {
		for _, notice := range noticesOf(alert) {
			if o.wants(notice) {
				open = append(open, o.shown(notice))
			}
		}
	}
	if err != nil || len(open) == 0 {
		return err
	}
	return o.attempt(ctx, open, now)
}
