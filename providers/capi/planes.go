package capi

import (
	"context"
	"sync"
	"time"
	"unique"

	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/watch"
)

// planesTimeout is how long clusters are held up for the first listing of their control planes.
const planesTimeout = 30 * time.Second

// planeVersions knows the versions of clusters without a topology, which only their control planes
// have. Each kind of control plane is watched once a cluster names it. A new version reaches the
// mirror with the Cluster's next change of status, which an upgrade soon brings.
type planeVersions struct {
	*watch.Watcher
	// kinds has the *planeFeed of each planeKind that is watched.
	kinds sync.Map
}

type planeKind struct {
	ref       kube.ObjectRef
	namespace string
}

type planeFeed struct {
	// listed is done once the first listing has ended, well or not.
	listed context.Context

	mu       sync.Mutex
	versions map[string]unique.Handle[string]
}

type controlPlaneObject struct {
	kube.Object
	Spec struct{ Version string }
}

// of gives "" if the version is not known.
func (p *planeVersions) of(c *objects.Cluster) string {
	kind := planeKind{c.Spec.ControlPlaneRef, p.FeedOf(c.Metadata.Namespace)}
	kind.ref.Name = ""
	if kind.ref.Kind == "" {
		return ""
	}
	// Only the one feed of clusters that covers this namespace gets here.
	known, watched := p.kinds.Load(kind)
	if !watched {
		known = p.start(kind)
	}
	feed := known.(*planeFeed)
	<-feed.listed.Done()
	feed.mu.Lock()
	defer feed.mu.Unlock()
	if version, found := feed.versions[kube.Key(c.Metadata.Namespace, c.Spec.ControlPlaneRef.Name)]; found {
		return version.Value()
	}
	return ""
}

func (p *planeVersions) start(kind planeKind) *planeFeed {
	listed, release := context.WithTimeout(context.Background(), planesTimeout)
	feed := &planeFeed{listed: listed}
	p.kinds.Store(kind, feed)
	p.Go(func(ctx context.Context) {
		resolving, cancel := context.WithTimeout(ctx, planesTimeout)
		ref, err := p.Conn.Resolve(resolving, kind.namespace, kind.ref)
		cancel()
		if err == nil {
			err = kube.Follow(ctx, p.Conn.Client, ref.Resource, kube.Query{Namespace: kind.namespace, Cached: true}, feed.handler(release))
		}
		release()
		// After a rest, the next cluster that names the kind has it tried again.
		if reconcile.Sleep(ctx, watch.LongestRetry, nil) {
			p.Conn.Log.Debug("control planes cannot be watched", "kind", kind.ref.Kind, "error", err)
			p.kinds.Delete(kind)
		}
	})
	return feed
}

func (f *planeFeed) handler(listed func()) kube.Handler[controlPlaneObject] {
	key := func(plane *controlPlaneObject) string {
		return kube.Key(plane.Metadata.Namespace, plane.Metadata.Name)
	}
	locked := func(change func()) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		change()
		return nil
	}
	return kube.Handler[controlPlaneObject]{
		Replace: func(list func(func(*controlPlaneObject) error) error) error {
			versions := map[string]unique.Handle[string]{}
			if err := list(func(plane *controlPlaneObject) error {
				versions[key(plane)] = unique.Make(plane.Spec.Version)
				return nil
			}); err != nil {
				return err
			}
			defer listed()
			return locked(func() { f.versions = versions })
		},
		Put: func(plane *controlPlaneObject) error {
			return locked(func() { f.versions[key(plane)] = unique.Make(plane.Spec.Version) })
		},
		Delete: func(plane *controlPlaneObject) error { return locked(func() { delete(f.versions, key(plane)) }) },
	}
}
