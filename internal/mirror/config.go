package mirror

import (
	"context"
	"errors"
	"time"

	"example.com/watchbill/store"
)

const configFact = "config"

// applied is the config that the cache follows.
type applied struct {
	Ownership string
	Settings  map[string]string
}

// applyConfig drops what was mirrored under other settings, with the time at which it was heard, and follows the present rules.
func (m *Mirror) applyConfig(ctx context.Context) error {
	var was applied
	var heard map[string]time.Time
	if err := errors.Join(m.store.CacheFact(ctx, configFact, &was), m.store.CacheFact(ctx, heardFact, &heard)); err != nil {
		return err
	}
	now := applied{m.ownership(), map[string]string{}}
	for _, f := range m.feeds {
		now.Settings[f.Name] = f.Settings
		if seed := m.store.IDSeed(f.Name); seed != f.Name {
			now.Settings[f.Name] += " " + seed
		}
	}
	err := m.store.Mirror(ctx, func(b *store.Batch) (err error) {
		for name, settings := range was.Settings {
			if present, isKept := now.Settings[name]; !isKept || present != settings {
				delete(heard, name)
				err = errors.Join(err, b.Forget(ctx, name))
			}
		}
		if was.Ownership != now.Ownership {
			err = errors.Join(err, b.Reassign(ctx, "", m.owner))
		}
		return errors.Join(err, b.SetFact(ctx, configFact, now), b.SetFact(ctx, heardFact, heard))
	})
	for _, f := range m.feeds {
		f.mu.Lock()
		f.heard = heard[f.Name]
		f.mu.Unlock()
	}
	return err
}
