// Package capi connects Watchbill to a Cluster API management cluster.
//
// Everything is read and written in the newest API version that the server
// offers. An action binds form fields to places in an object (editor), and one
// path turns the edited object into checks, a dry run, consequences and a
// guarded JSON patch (propose).
package capi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

// Definition is the provider "capi".
var Definition = providers.Definition{Name: "capi", Title: "Cluster API", Open: open}

var budget = providers.Budget{Watching: 4000, Operating: 2000, Asking: 2000}

type settings struct {
	Kubeconfig string `yaml:"kubeconfig"`
	Context    string `yaml:"context"`
	InCluster  bool   `yaml:"in_cluster"`
	// Namespaces limits the connection to those named.
	Namespaces []string `yaml:"namespaces"`
	// ClassNamespaces hold ClusterClasses that every team may use.
	ClassNamespaces []string `yaml:"class_namespaces"`
	// KubernetesVersions are those on offer where a class lists none.
	KubernetesVersions []string `yaml:"kubernetes_versions"`
	// ManagementCluster is the "namespace/name" of the Cluster that describes the management cluster itself.
	ManagementCluster  string `yaml:"management_cluster"`
	KubeconfigDownload bool   `yaml:"kubeconfig_download"`
}

type provider struct {
	client   *kube.Client
	settings settings
	readOnly bool
	// poll, if not zero, replaces the interval between looks at a cluster in trouble.
	poll time.Duration
	log  *slog.Logger

	discovered cached[api]
	published  cached[*schema]
	// running is the set of Kubernetes versions that ready machines have been seen to run.
	running sync.Map
}

func open(options providers.Options) (providers.Provider, error) {
	p := &provider{readOnly: options.ReadOnly, poll: options.Poll, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler))}
	if err := options.Decode(&p.settings); err != nil {
		return nil, err
	}
	if err := p.settings.check(); err != nil {
		return nil, err
	}
	var err error
	p.client, err = kube.New(kube.Config{
		Kubeconfig: options.Path(p.settings.Kubeconfig), Context: p.settings.Context,
		InCluster: p.settings.InCluster, WrapTransport: options.Within(budget).Wrap,
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (s *settings) check() error {
	if (s.Kubeconfig != "") == s.InCluster {
		return errors.New("give either kubeconfig, the path of a file, or in_cluster: true")
	}
	for _, namespace := range slices.Concat(s.Namespaces, s.ClassNamespaces) {
		if !dnsLabel.MatchString(namespace) {
			return fmt.Errorf("%q is not a namespace's name: use lower-case letters, digits and hyphens", namespace)
		}
	}
	for _, text := range s.KubernetesVersions {
		if parseVersion(text) == nil {
			return fmt.Errorf("kubernetes_versions: %q is not a version such as v1.34.2", text)
		}
	}
	if namespace, name := splitKey(s.ManagementCluster); s.ManagementCluster != "" && (namespace == "" || name == "") {
		return errors.New("management_cluster must look like namespace/name")
	}
	s.Namespaces = slices.Compact(slices.Sorted(slices.Values(s.Namespaces)))
	return nil
}

func (p *provider) Endpoint() string {
	if p.client.Context() == "" {
		return p.client.Server() + " (in cluster)"
	}
	return fmt.Sprintf("%s (context %s)", p.client.Server(), p.client.Context())
}

// api is what the management cluster serves to these credentials.
type api struct {
	version string
	// namespaces has just "" if all can be read.
	namespaces []string
}

func (a api) resource(plural string) kube.Resource {
	return kube.Resource{Group: apiGroup, Version: a.version, Plural: plural}
}

func (p *provider) api(ctx context.Context) (api, error) { return p.discovered.get(ctx, p.discover) }

func (p *provider) discover(ctx context.Context) (api, error) {
	served, err := p.client.Versions(ctx, apiGroup)
	found := api{namespaces: p.settings.Namespaces}
	switch {
	case kube.IsNotFound(err):
		return api{}, apperr.Errorf(apperr.Unavailable, "Cluster API is not installed at %s: the server has no CRDs of %s.", p.client.Server(), apiGroup)
	case err != nil:
		return api{}, explain(err)
	case slices.Contains(served, v1beta2):
		found.version = v1beta2
	case slices.Contains(served, v1beta1):
		found.version = v1beta1
	default:
		return api{}, apperr.Errorf(apperr.Unavailable, "The server offers Cluster API as %s; Watchbill speaks %s and %s.", english.Some(served), v1beta1, v1beta2)
	}
	if len(found.namespaces) > 0 {
		return found, nil
	}
	found.namespaces = []string{""}
	if own := p.client.Namespace(); own != "" {
		if err := p.mayList(ctx, found.resource("clusters"), ""); kube.IsForbidden(err) {
			found.namespaces = []string{own}
		} else if err != nil {
			return api{}, explain(err)
		}
	}
	return found, nil
}

// mayList tries a listing that matches nothing.
func (p *provider) mayList(ctx context.Context, resource kube.Resource, namespace string) error {
	_, err := kube.All[kube.Object](ctx, p.client, resource, kube.Query{Namespace: namespace, Labels: ownPrefix + "probe=none", Cached: true})
	return err
}

// explain words an error of the API server for people.
func explain(err error) error {
	if _, worded := errors.AsType[*apperr.Error](err); worded || err == nil {
		return err
	}
	switch kube.Code(err) {
	case http.StatusUnauthorized:
		return apperr.Errorf(apperr.Unavailable, "The management cluster does not accept Watchbill's credentials; they may have expired.")
	case http.StatusForbidden:
		return apperr.Errorf(apperr.Conflict, "Watchbill lacks a permission on the management cluster: %v. \"watchbill manifests\" prints the roles that it needs.", err)
	}
	return err
}

// cached holds metadata that changes only when the management cluster is upgraded.
type cached[T any] struct {
	mu      sync.Mutex
	value   T
	expires time.Time
}

const metadataLife = 10 * time.Minute

// get loads outside the lock, so that a slow caller cannot hold another past its deadline.
func (c *cached[T]) get(ctx context.Context, load func(context.Context) (T, error)) (T, error) {
	c.mu.Lock()
	value, fresh := c.value, time.Now().Before(c.expires)
	c.mu.Unlock()
	if fresh {
		return value, nil
	}
	value, err := load(ctx)
	if err == nil {
		c.set(value, time.Now().Add(metadataLife))
	}
	return value, err
}

func (c *cached[T]) set(value T, expires time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.value, c.expires = value, expires
}

func (c *cached[T]) forget() { c.set(*new(T), time.Time{}) }
