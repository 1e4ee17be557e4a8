package capi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/manifests"
	"example.com/watchbill/providers/kube"
)

const (
	heartbeat       = 15 * time.Second
	longestRetry    = 15 * time.Second
	optionalRetry   = 30 * time.Second
	discoverTimeout = 20 * time.Second
	reportedPart    = "Cluster API"
)

var errNotListed = errors.New("not listed yet")

// Watch turns each object into its records as it arrives, and keeps none.
func (p *provider) Watch(ctx context.Context, sink providers.Sink) {
	ctx, delays := providers.Watching(ctx), newBackoff()
	for ctx.Err() == nil {
		if found, err := p.rediscover(ctx); err == nil {
			delays.Reset()
			p.watchAPI(ctx, found, sink)
		} else if ctx.Err() == nil {
			sink.Report(reportedPart, err)
		}
		providers.Sleep(ctx, delays.NextBackOff())
	}
}

func (p *provider) rediscover(ctx context.Context) (api, error) {
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	found, err := p.discover(ctx)
	if err == nil {
		p.discovered.set(found, time.Now().Add(metadataLife))
	}
	return found, err
}

// watcher is the feeds of one discovered API.
type watcher struct {
	*provider
	api  api
	sink providers.Sink
	// feeds are started together once all are known.
	feeds []func(context.Context)

	mu sync.Mutex
	// problems has an entry for each source that is not current.
	problems map[string]error
}

// watchAPI returns when ctx ends, or when the server has come to serve something else.
func (p *provider) watchAPI(ctx context.Context, found api, sink providers.Sink) {
	w := &watcher{provider: p, api: found, sink: sink, problems: map[string]error{}}
	feeding, stop := context.WithCancel(ctx)
	repairs, planes := watchRepairs(w), &planeVersions{watcher: w}
	addFeed(w, feed[cluster]{resource: found.resource("clusters"), saw: repairs.sawCluster, records: func(c *cluster) []fleet.Record {
		if c.Spec.Topology == nil {
			c.controlPlaneVersion = planes.of(feeding, c)
		}
		return p.clusterRecords(c)
	}})
	for _, kind := range workerKinds {
		addFeed(w, feed[machineGroup]{resource: found.resource(kind.plural()), optional: kind == machinePool, saw: repairs.sawGroup, records: func(g *machineGroup) []fleet.Record {
			g.Kind = kind
			return []fleet.Record{groupRecord(g)}
		}})
	}
	addFeed(w, feed[machine]{resource: found.resource("machines"), records: p.machineRecords, saw: repairs.sawMachine, listing: repairs.listingMachines})

	var running sync.WaitGroup
	for _, run := range w.feeds {
		running.Go(func() { run(feeding) })
	}
	for providers.Sleep(ctx, heartbeat) {
		// A quiet watch and a dead one look alike, so the server is asked.
		now, err := p.rediscover(ctx)
		if err == nil && (now.version != found.version || !slices.Equal(now.namespaces, found.namespaces)) {
			p.published.forget()
			p.log.Info("the served API has changed", "version", now.version)
			break
		}
		w.report(ctx, "server", err)
	}
	stop()
	running.Wait()
	planes.watching.Wait()
}

// feedOf is the namespace under which another is watched: itself, or "" for all.
func (w *watcher) feedOf(namespace string) string {
	if w.api.namespaces[0] == "" {
		return ""
	}
	return namespace
}

// feed mirrors one kind.
type feed[T kube.Watched] struct {
	resource kube.Resource
	// optional kinds need not be installed.
	optional bool
	// records gives what the mirror holds of an object. The same go when it is deleted.
	records func(*T) []fleet.Record
	// saw is told of each object, after records.
	saw func(object *T, gone bool)
	// listing, which may be nil, is called before each full listing, and its result after a complete one.
	listing func(namespace string) (listed func() error)
}

func (f feed[T]) take(object *T, gone bool) (records []fleet.Record) {
	if f.records != nil {
		records = f.records(object)
	}
	f.saw(object, gone)
	return records
}

func addFeed[T kube.Watched](w *watcher, f feed[T]) {
	for _, namespace := range w.api.namespaces {
		source := f.resource.Plural + "/" + namespace
		w.problems[source] = errNotListed
		w.feeds = append(w.feeds, func(ctx context.Context) { f.run(ctx, w, source, namespace) })
	}
}

func (f feed[T]) run(ctx context.Context, w *watcher, source, namespace string) {
	delays := newBackoff()
	var listed time.Time
	handler := kube.Handler[T]{
		Replace: func(list func(func(*T) error) error) error {
			complete := func() error { return nil }
			if f.listing != nil {
				complete = f.listing(namespace)
			}
			err := w.sink.Replace(source, func(put func(...fleet.Record)) error {
				return list(func(object *T) error { put(f.take(object, false)...); return nil })
			})
			if err == nil {
				err = complete()
			}
			if err == nil {
				listed = time.Now()
				w.report(ctx, source, nil)
			}
			return err
		},
		Put: func(object *T) error { w.sink.Put(source, f.take(object, false)...); return nil },
		Delete: func(object *T) error {
			for _, record := range f.take(object, true) {
				w.sink.Remove(record.Ref())
			}
			return nil
		},
	}
	for first := true; ctx.Err() == nil; first = false {
		listed = time.Time{}
		err := kube.Follow(ctx, w.client, f.resource, kube.Query{Namespace: namespace, Cached: first}, handler)
		if !listed.IsZero() && time.Since(listed) > time.Minute {
			delays.Reset()
		}
		delay := max(delays.NextBackOff(), kube.RetryAfter(err))
		switch {
		case kube.IsNotFound(err) && f.optional:
			if err, delay = nil, optionalRetry; f.listing != nil {
				err = f.listing(namespace)()
			}
		case kube.IsForbidden(err) && f.resource.Group == manifests.Group:
			// Only a gated group in trouble needs these, and examining it reports the lack.
			err, delay = nil, optionalRetry
		case kube.IsNotFound(err):
			err = fmt.Errorf("the CRD %s.%s is not installed, or does not serve %s", f.resource.Plural, f.resource.Group, f.resource.Version)
		case kube.IsForbidden(err) && namespace == "":
			err = fmt.Errorf("%w If its credentials are for some namespaces only, list them under namespaces in the connection", explain(err))
		}
		w.report(ctx, source, explain(err))
		providers.Sleep(ctx, delay)
	}
}

// report tells the sink of the first problem, or that all is current once every source has been listed.
func (w *watcher) report(ctx context.Context, source string, problem error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	if w.problems[source] = problem; problem == nil {
		delete(w.problems, source)
	}
	for _, source := range slices.Sorted(maps.Keys(w.problems)) {
		if err := w.problems[source]; !errors.Is(err, errNotListed) {
			w.sink.Report(reportedPart, err)
			return
		}
	}
	if len(w.problems) == 0 {
		w.sink.Report(reportedPart, nil)
	}
}

func newBackoff() *backoff.ExponentialBackOff {
	delays := backoff.NewExponentialBackOff()
	delays.MaxInterval = longestRetry
	return delays
}
