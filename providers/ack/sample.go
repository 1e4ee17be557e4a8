package ack

import (
	"context"
	"slices"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/sample"
)

const (
	// sampledClusters is how many clusters are read in full. One alone often has no pool that asks before repairing.
	sampledClusters  = 3
	searchedForTasks = 12
)

// List gives the clusters without reading their pools and nodes.
func (p *provider) List(ctx context.Context) (records []fleet.Cluster, err error) {
	clusters, err := p.api.clusters(providers.Watching(ctx), p.settings.Region)
	for _, c := range clusters {
		records = append(records, clusterRecord(c, p.settings.Region))
	}
	return records, err
}

// Sample reads one of everything, with the code that polls, forms and panels use.
func (p *provider) Sample(ctx context.Context) []sample.Result {
	s := sample.New(sampledCalls)
	clusters := sample.Read(ctx, s, func(ctx context.Context) ([]cluster, error) { return p.api.clusters(ctx, p.settings.Region) })
	running := sample.Prefer(clusters, func(c cluster) bool { return c.State == "running" && c.Size > 0 })
	running = sample.Prefer(running, cluster.isPro)
	for _, c := range running[:min(len(running), sampledClusters)] {
		p.sampleCluster(ctx, s, c)
		p.samplePools(ctx, s, c)
	}
	p.sampleTask(ctx, s, clusters[:min(len(clusters), searchedForTasks)])
	return s.Results()
}

// isPro tells a cluster that has repair policies and CVE fixes from a Basic one.
func (c cluster) isPro() bool { return c.Spec != "ack.standard" }

func (p *provider) sampleCluster(ctx context.Context, s *sample.Sampler, c cluster) {
	sample.Read(ctx, s, func(ctx context.Context) (clusterDetail, error) { return p.api.cluster(ctx, c.ID) })
	sample.Read(ctx, s, func(ctx context.Context) ([]string, error) { return p.api.addons(ctx, c.ID) })
	sample.Read(ctx, s, func(ctx context.Context) (versionMetadata, error) { return p.api.versions(ctx, p.settings.Region, c) })
	sample.Read(ctx, s, func(ctx context.Context) ([]node, error) { return p.api.nodes(ctx, c.ID, "") })
	sample.Read(ctx, s, func(ctx context.Context) ([]event, error) { return p.api.events(ctx, c.ID) })
	checks := sample.Read(ctx, s, func(ctx context.Context) ([]listedPrecheck, error) { return p.api.prechecks(ctx, c.ID) })
	if len(checks) > 0 && checks[0].ID != "" {
		sample.Read(ctx, s, func(ctx context.Context) (precheck, error) { return p.api.precheck(ctx, c.ID, checks[0].ID) })
	}
}

// sampleTask reads the newest task of the first cluster that has one.
func (p *provider) sampleTask(ctx context.Context, s *sample.Sampler, clusters []cluster) {
	for _, c := range clusters {
		tasks := sample.Read(ctx, s, func(ctx context.Context) ([]task, error) { return p.api.tasks(ctx, c.ID) })
		if len(tasks) > 0 && tasks[0].ID != "" {
			sample.Read(ctx, s, func(ctx context.Context) (task, error) { return p.api.task(ctx, c.ID, tasks[0].ID) })
			return
		}
	}
}

func (p *provider) samplePools(ctx context.Context, s *sample.Sampler, c cluster) {
	var seen snapshot
	seen.pools = sample.Read(ctx, s, func(ctx context.Context) ([]pool, error) { return p.api.pools(ctx, c.ID) })
	seen.pools = slices.DeleteFunc(seen.pools, func(each pool) bool { return each.id() == "" })
	seen.policies = sample.Read(ctx, s, func(ctx context.Context) ([]policy, error) {
		policies, err := p.api.policies(ctx, c.ID)
		isNeeded := slices.ContainsFunc(seen.pools, func(each pool) bool { return each.customPolicy() != "" })
		if errorCode(err) != "" && !isTransient(err) && !isNeeded {
			return nil, nil
		}
		return policies, err
	})
	if len(seen.pools) > 0 {
		sample.Read(ctx, s, func(ctx context.Context) (pool, error) { return p.api.pool(ctx, c.ID, seen.pools[0].id()) })
	}
	i := slices.IndexFunc(seen.pools, func(each pool) bool { return each.kind() == "ess" })
	if i >= 0 && c.isPro() {
		s.Try(ctx, func(ctx context.Context) error {
			_, _, err := p.api.vulnerabilities(ctx, c.ID, seen.pools[i].id())
			return err
		})
	}
	if len(seen.gatedPools()) == 0 {
		return
	}
	s.Try(ctx, func(ctx context.Context) error {
		p.stateOf(c.ID).access.renew()
		return p.withKube(ctx, c.ID, func(ctx context.Context, client *kube.Client) error {
			if err := kube.Sample[kubeNode](ctx, client, nodesResource, kube.Query{}); err != nil {
				return err
			}
			return kube.Sample[repairEvent](ctx, client, eventsResource, kube.Query{Fields: "involvedObject.kind=Node"})
		})
	})
}

// renew has the next request ask for a new kubeconfig.
func (a *access) renew() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.renewAt = time.Time{}
	a.retryAt = time.Time{}
}
