package command

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// listingSettles is how long a connection must stay up, with no new cluster, to count as listed.
const listingSettles = 500 * time.Millisecond

func listOnce(ctx context.Context, provider providers.Provider) ([]fleet.Cluster, error) {
	if lister, ok := provider.(providers.Lister); ok {
		return lister.List(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	seen := &listing{clusters: map[string]fleet.Cluster{}, parts: map[string]error{}}
	var watching sync.WaitGroup
	watching.Go(func() { provider.Watch(ctx, seen) })
	defer watching.Wait()
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return nil, errors.New("the provider did not answer in time")
		case <-time.After(listingSettles / 10):
		}
		if clusters, isDone, err := seen.result(); isDone {
			return clusters, err
		}
	}
}

// listing is a sink that keeps just the clusters.
type listing struct {
	mu       sync.Mutex
	clusters map[string]fleet.Cluster
	parts    map[string]error
	grew     time.Time
}

func (l *listing) result() (clusters []fleet.Cluster, isDone bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.parts) == 0 || time.Since(l.grew) < listingSettles {
		return nil, false, nil
	}
	return slices.Collect(maps.Values(l.clusters)), true, errors.Join(slices.Collect(maps.Values(l.parts))...)
}

func (l *listing) Put(_ string, records ...fleet.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range records {
		if cluster, ok := record.(fleet.Cluster); ok {
			if _, known := l.clusters[cluster.Key]; !known {
				l.grew = time.Now()
			}
			l.clusters[cluster.Key] = cluster
		}
	}
}

func (l *listing) Replace(source string, list func(put func(...fleet.Record)) error) error {
	return list(func(records ...fleet.Record) { l.Put(source, records...) })
}

func (l *listing) Report(part string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.parts[part]; !known {
		l.grew = time.Now()
	}
	l.parts[part] = err
}

func (*listing) Remove(...fleet.Ref) {}

func (*listing) Note(ops.Activity) {}

func (*listing) OpenActivities(context.Context) ([]string, error) { return nil, nil }
