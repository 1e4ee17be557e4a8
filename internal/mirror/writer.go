package mirror

import (
	"context"
	"slices"
	"time"

	"example.com/watchbill/store"
)

// batchSize bounds a transaction, and with it the records held in memory.
const batchSize = 1000

// write is one change to the cache, or one note for the history.
type write struct {
	apply func(context.Context, *store.Batch) error
	note  func(context.Context, *store.Tx) error
	done  chan struct{}
}

func (m *Mirror) writeAndWait(apply func(context.Context, *store.Batch) error) {
	done := make(chan struct{})
	m.writes <- write{apply: apply, done: done}
	<-done
}

// writeUntil commits whatever has queued up: a lone change at once, and a flood in large batches.
func (m *Mirror) writeUntil(ctx context.Context, giveUp <-chan struct{}) {
	for {
		var batch []write
		select {
		case first := <-m.writes:
			batch = append(batch, first)
		case <-ctx.Done():
			return
		}
		for len(batch) < batchSize && len(m.writes) > 0 {
			batch = append(batch, <-m.writes)
		}
		m.commitOrRetry(ctx, batch, giveUp)
		for _, w := range batch {
			if w.done != nil {
				close(w.done)
			}
		}
	}
}

// commitOrRetry keeps trying, because a watch does not send a change twice. Meanwhile every connection shows as down.
func (m *Mirror) commitOrRetry(ctx context.Context, batch []write, giveUp <-chan struct{}) {
	const part = "cache"
	for hasFailed := false; ; hasFailed = true {
		err := m.commit(ctx, batch)
		if err != nil || hasFailed {
			for _, f := range m.feeds {
				f.Report(part, err)
			}
		}
		if err == nil {
			return
		}
		select {
		case <-time.After(time.Second):
		case <-giveUp:
			return
		}
	}
}

func (m *Mirror) commit(ctx context.Context, batch []write) error {
	err := m.store.Mirror(ctx, func(b *store.Batch) (err error) {
		for i := 0; i < len(batch) && err == nil; i++ {
			if batch[i].apply != nil {
				err = batch[i].apply(ctx, b)
			}
		}
		return err
	})
	if err != nil || !slices.ContainsFunc(batch, func(w write) bool { return w.note != nil }) {
		return err
	}
	return m.store.Write(ctx, func(tx *store.Tx) (err error) {
		for i := 0; i < len(batch) && err == nil; i++ {
			if batch[i].note != nil {
				err = batch[i].note(ctx, tx)
			}
		}
		return err
	})
}
