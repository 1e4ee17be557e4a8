package ack

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
)

func clusterPath(id string) string { return "/clusters/" + url.PathEscape(id) }
func taskPath(id string) string    { return "/tasks/" + url.PathEscape(id) }

func prechecksPath(clusterID string) string { return clusterPath(clusterID) + "/checks" }

func poolPath(clusterID, id string) string {
	return clusterPath(clusterID) + "/nodepools/" + url.PathEscape(id)
}

// clusters lists every cluster of the region, or fails: what is missing here leaves the fleet.
func (c *client) clusters(ctx context.Context, region string) ([]cluster, error) {
	l := listing{action: "DescribeClustersForRegion", path: "/regions/" + region + "/clusters", items: "clusters"}
	all, total, err := allPages[cluster](ctx, c, l)
	slices.SortFunc(all, func(a, b cluster) int { return cmp.Compare(a.ID, b.ID) })
	all = slices.CompactFunc(all, func(a, b cluster) bool { return a.ID == b.ID })
	if len(all) < total {
		return nil, fmt.Errorf("ACK listed %d of its %d clusters", len(all), total)
	}
	return slices.DeleteFunc(all, func(c cluster) bool { return c.ID == "" || c.State == "deleted" }), err
}

func (c *client) cluster(ctx context.Context, id string) (found clusterDetail, err error) {
	err = c.get(ctx, "DescribeClusterDetail", clusterPath(id), nil, &found)
	if err == nil && found.ID != id {
		err = fmt.Errorf("the answer to DescribeClusterDetail is not the cluster %s", id)
	}
	return found, err
}

func (c *client) addons(ctx context.Context, clusterID string) (names []string, err error) {
	var answer addonsAnswer
	err = c.get(ctx, "ListClusterAddonInstances", clusterPath(clusterID)+"/addon_instances", nil, &answer)
	for _, addon := range answer.Addons {
		names = append(names, addon.Name)
	}
	return names, err
}

func (c *client) pools(ctx context.Context, clusterID string) ([]pool, error) {
	var answer poolsAnswer
	err := c.get(ctx, "DescribeClusterNodePools", clusterPath(clusterID)+"/nodepools", nil, &answer)
	pools := make([]pool, len(answer.Nodepools))
	for i, described := range answer.Nodepools {
		pools[i] = pool{described}
	}
	return pools, err
}

func (c *client) pool(ctx context.Context, clusterID, id string) (found pool, err error) {
	err = c.get(ctx, "DescribeClusterNodePoolDetail", poolPath(clusterID, id), nil, &found.document)
	if err == nil && found.id() != id {
		err = fmt.Errorf("the answer to DescribeClusterNodePoolDetail is not the node pool %s", id)
	}
	return found, err
}

// nodes lists one pool's nodes by name, or with no pool the cluster's.
func (c *client) nodes(ctx context.Context, clusterID, poolID string) ([]node, error) {
	l := listing{
		action: "DescribeClusterNodes", path: clusterPath(clusterID) + "/nodes",
		items: "nodes", info: "page", numberKey: "pageNumber", perPageKey: "pageSize", perPage: 100,
	}
	if poolID != "" {
		l.query = url.Values{"nodepool_id": {poolID}}
	}
	all, _, err := allPages[node](ctx, c, l)
	slices.SortFunc(all, func(a, b node) int { return cmp.Compare(a.title(), b.title()) })
	return slices.DeleteFunc(all, func(n node) bool { return poolID != "" && n.Pool != poolID }), err
}

// tasks lists a cluster's first page of tasks, newest first, without their details.
func (c *client) tasks(ctx context.Context, clusterID string) ([]task, error) {
	l := listing{action: "DescribeClusterTasks", path: clusterPath(clusterID) + "/tasks", items: "tasks"}
	listed, _, err := page[listedTask](ctx, c, l, 1)
	tasks := make([]task, len(listed))
	for i := range listed {
		tasks[i].listedTask = listed[i]
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return b.Created.Compare(a.Created.Time) })
	return tasks, err
}

// task describes a task. Its path names no cluster, so the answer is checked to be of the one meant.
func (c *client) task(ctx context.Context, clusterID, id string) (found task, err error) {
	if err = c.get(ctx, "DescribeTaskInfo", taskPath(id), nil, &found); err == nil && found.Cluster != clusterID {
		return task{}, fmt.Errorf("the task %s is not of this cluster", id)
	}
	return found, err
}

// withDetails fills in the stage and target of the newest tasks that still run, where it can.
func (c *client) withDetails(ctx context.Context, clusterID string, tasks []task) []task {
	const newest = 10
	for i, t := range tasks[:min(len(tasks), newest)] {
		if !t.open() {
			continue
		}
		if detailed, err := c.task(ctx, clusterID, t.ID); err == nil {
			tasks[i] = detailed
		}
	}
	return tasks
}

func (c *client) events(ctx context.Context, clusterID string) ([]event, error) {
	l := listing{action: "DescribeClusterEvents", path: clusterPath(clusterID) + "/events", items: "events"}
	events, _, err := page[event](ctx, c, l, 1)
	return events, err
}

func (c *client) policies(ctx context.Context, clusterID string) ([]policy, error) {
	var answer policiesAnswer
	err := c.get(ctx, "ListAutoRepairPolicies", clusterPath(clusterID)+"/auto_repair_policies", nil, &answer)
	return answer.Items, err
}

func (c *client) versions(ctx context.Context, region string, of cluster) (versionMetadata, error) {
	var answer []versionMetadata
	query := url.Values{
		"Region":                 {region},
		"ClusterType":            {of.Type},
		"KubernetesVersion":      {of.Version},
		"Profile":                {cmp.Or(of.Profile, "Default")},
		"QueryUpgradableVersion": {"true"},
	}
	if err := c.get(ctx, "DescribeKubernetesVersionMetadata", "/api/v1/metadata/versions", query, &answer); err != nil || len(answer) == 0 {
		return versionMetadata{}, err
	}
	return answer[0], nil
}

// prechecks lists the checks that were run for upgrades of the control plane.
func (c *client) prechecks(ctx context.Context, clusterID string) ([]listedPrecheck, error) {
	var answer prechecksAnswer
	err := c.get(ctx, "ListClusterChecks", prechecksPath(clusterID), url.Values{"type": {precheckType}}, &answer)
	return slices.DeleteFunc(answer.Checks, func(each listedPrecheck) bool { return each.Type != precheckType }), err
}

func (c *client) precheck(ctx context.Context, clusterID, id string) (found precheck, err error) {
	err = c.get(ctx, "GetClusterCheck", prechecksPath(clusterID)+"/"+url.PathEscape(id), nil, &found)
	return found, err
}

// vulnerabilities lists a pool's open advisories, each with the nodes that it affects.
func (c *client) vulnerabilities(ctx context.Context, clusterID, poolID string) (found []vulnerability, fixable bool, err error) {
	var answer vulnerabilitiesAnswer
	err = c.get(ctx, "DescribeNodePoolVuls", poolPath(clusterID, poolID)+"/vuls", url.Values{"necessity": {"asap,later,nntf"}}, &answer)
	index := map[string]int{}
	for _, record := range answer.Records {
		for _, v := range record.List {
			if _, known := index[v.Name]; !known {
				index[v.Name] = len(found)
				found = append(found, v)
			}
			found[index[v.Name]].nodes = append(found[index[v.Name]].nodes, record.Node)
		}
	}
	// The severities' names happen to sort from high to low.
	slices.SortFunc(found, func(a, b vulnerability) int {
		return cmp.Or(cmp.Compare(a.Necessity, b.Necessity), cmp.Compare(a.Name, b.Name))
	})
	return found, answer.Purchased, err
}
