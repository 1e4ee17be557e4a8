package store

import (
	"context"
	"slices"
	"time"

	"example.com/watchbill/internal/model/ops"
)

// Queue is how requests of one kind are getting on, over all teams.
type Queue struct {
	// Waiting need a decision, the longest since Oldest. Attention have asked for an admin.
	Waiting, Attention int
	Oldest             time.Time
	// Waits are how long those that were approved lately had waited, shortest first.
	Waits []time.Duration
}

// Queues measures the queues of operations and of repairs, with the waits of what was asked for since a time.
func (q Queries) Queues(ctx context.Context, since time.Time) (operations, repairs Queue, err error) {
	operations, err = q.queue(ctx,
		`SELECT count(*) FILTER (WHERE state = ?1), count(*) FILTER (WHERE attention), min(n) FILTER (WHERE state = ?1) / 1000
		FROM operations WHERE unsettled = 1`,
		`SELECT CAST(unixepoch(operation ->> '$.decisions[#-1].at', 'subsec') * 1000 - n / 1000 AS INTEGER) FROM operations
		WHERE n > ? * 1000 AND operation ->> '$.origin' = 'request' AND operation ->> '$.decisions[#-1].approved'`, since)
	if err == nil {
		repairs, err = q.queue(ctx,
			`SELECT count(*) FILTER (WHERE waits AND state = ?1), count(*) FILTER (WHERE repair ->> '$.attention'),
				min(created) FILTER (WHERE waits AND state = ?1)
			FROM `+currentRepairs+` WHERE ended = 0`,
			`SELECT approved - created FROM repairs WHERE created > ? AND approved > 0`, since)
	}
	return operations, repairs, err
}

func (q Queries) queue(ctx context.Context, counts, waits string, since time.Time) (queue Queue, err error) {
	err = q.main.each(ctx, func(scan scanner) error {
		return scan(&queue.Waiting, &queue.Attention, fromMillis{&queue.Oldest})
	}, counts, string(ops.StatePendingApproval))
	if err != nil {
		return queue, err
	}
	waited, err := all(ctx, q.main, column[int64], waits, millis(since))
	for _, ms := range slices.Sorted(slices.Values(waited)) {
		queue.Waits = append(queue.Waits, time.Duration(max(ms, 0))*time.Millisecond)
	}
	return queue, err
}
