package ack

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// timestamp reads RFC 3339 and epoch milliseconds. Any other time is left zero:
// the service also writes some without a zone, and none is worth failing a listing for.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(raw []byte) error {
	t.Time = parseTime(strings.Trim(string(raw), `"`))
	return nil
}

func parseTime(text string) time.Time {
	if milliseconds, err := strconv.ParseInt(text, 10, 44); err == nil && milliseconds > 0 {
		return time.UnixMilli(milliseconds).UTC()
	}
	// An offset can carry a time past the years that JSON holds.
	if parsed, err := time.Parse(time.RFC3339, text); err == nil && parsed.Unix() > 0 && parsed.UTC().Year() <= 9999 {
		return parsed.UTC()
	}
	return time.Time{}
}

type cluster struct {
	ID            string                        `json:"cluster_id"`
	Name          string                        `json:"name"`
	State         string                        `json:"state"`
	Version       string                        `json:"current_version"`
	Type          string                        `json:"cluster_type"`
	Spec          string                        `json:"cluster_spec"`
	Profile       string                        `json:"profile"`
	ResourceGroup string                        `json:"resource_group_id"`
	VPC           string                        `json:"vpc_id"`
	VSwitches     []string                      `json:"vswitch_ids"`
	SecurityGroup string                        `json:"security_group_id"`
	WorkerRole    string                        `json:"worker_ram_role_name"`
	Size          int                           `json:"size"`
	Created       timestamp                     `json:"created"`
	Tags          []struct{ Key, Value string } `json:"tags"`
	AutoMode      struct{ Enable bool }         `json:"auto_mode"`
}

type node struct {
	Name           string    `json:"node_name"`
	InstanceID     string    `json:"instance_id"`
	Pool           string    `json:"nodepool_id"`
	Status         string    `json:"node_status"`
	State          string    `json:"state"`
	InstanceStatus string    `json:"instance_status"`
	InstanceType   string    `json:"instance_type"`
	Billing        string    `json:"instance_charge_type"`
	Image          string    `json:"image_id"`
	Addresses      []string  `json:"ip_address"`
	Error          string    `json:"error_message"`
	Created        timestamp `json:"creation_time"`
}

// key is the instance's ID; an edge node may have only a name.
func (n node) key() string   { return cmp.Or(n.InstanceID, n.Name) }
func (n node) title() string { return cmp.Or(n.Name, n.InstanceID) }
func (n node) ready() bool   { return strings.EqualFold(n.Status, "Ready") }

type event struct {
	Type, Subject string
	Time          timestamp
	Data          struct{ Level, Reason, Message string }
}

type vulnerability struct {
	Name        string `json:"name"`
	Title       string `json:"alias_name"`
	Necessity   string `json:"necessity"`
	NeedsReboot bool   `json:"need_reboot"`
	nodes       []string
}

type versionMetadata struct {
	Images []struct {
		ID   string `json:"image_id"`
		Name string `json:"image_name"`
		Type string `json:"image_type"`
	}
	Runtimes []struct{ Name, Version string }
}

func clusterPath(id string) string { return "/clusters/" + url.PathEscape(id) }
func taskPath(id string) string    { return "/tasks/" + url.PathEscape(id) }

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

func (c *client) cluster(ctx context.Context, id string) (found cluster, err error) {
	err = c.get(ctx, "DescribeClusterDetail", clusterPath(id), nil, &found)
	if err == nil && found.ID != id {
		err = fmt.Errorf("the answer to DescribeClusterDetail is not the cluster %s", id)
	}
	return found, err
}

func (c *client) addons(ctx context.Context, clusterID string) (names []string, err error) {
	var answer struct{ Addons []struct{ Name string } }
	err = c.get(ctx, "ListClusterAddonInstances", clusterPath(clusterID)+"/addon_instances", nil, &answer)
	for _, addon := range answer.Addons {
		names = append(names, addon.Name)
	}
	return names, err
}

func (c *client) pools(ctx context.Context, clusterID string) ([]pool, error) {
	var answer struct{ Nodepools []document }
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
		items: "nodes", info: "page", numberKey: "pageNumber", perPageKey: "pageSize",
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
	tasks, _, err := page[task](ctx, c, l, 1)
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
	var answer struct{ Items []policy }
	err := c.get(ctx, "ListAutoRepairPolicies", clusterPath(clusterID)+"/auto_repair_policies", nil, &answer)
	return answer.Items, err
}

func (c *client) versions(ctx context.Context, region string, of cluster) (versionMetadata, error) {
	var answer []versionMetadata
	query := url.Values{
		"Region":            {region},
		"ClusterType":       {of.Type},
		"KubernetesVersion": {of.Version},
		"Profile":           {cmp.Or(of.Profile, "Default")},
	}
	if err := c.get(ctx, "DescribeKubernetesVersionMetadata", "/api/v1/metadata/versions", query, &answer); err != nil || len(answer) == 0 {
		return versionMetadata{}, err
	}
	return answer[0], nil
}

// vulnerabilities lists a pool's open advisories, each with the nodes that it affects.
func (c *client) vulnerabilities(ctx context.Context, clusterID, poolID string) (found []vulnerability, fixable bool, err error) {
	var answer struct {
		Purchased bool `json:"vuls_fix_service_purchased"`
		Records   []struct {
			Node string          `json:"node_name"`
			List []vulnerability `json:"vul_list"`
		} `json:"vul_records"`
	}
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
