package capi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/gitops"
)

// traits is what decides which actions a cluster or group offers. The mirror
// keeps it for the pages, and a form works it out afresh.
type traits struct {
	Topology   bool `json:"topology,omitempty"`
	Paused     bool `json:"paused,omitempty"`
	Deleting   bool `json:"deleting,omitempty"`
	Protected  bool `json:"protected,omitempty"`
	Management bool `json:"management,omitempty"`
	Autoscaled bool `json:"autoscaled,omitempty"`
	// Unsized says why a group has no size to set.
	Unsized string `json:"unsized,omitempty"`
}

func traitsIn(private json.RawMessage) (t traits) {
	_ = json.Unmarshal(private, &t) // absent means none
	return t
}

func (p *provider) traitsOf(c *cluster) traits {
	return traits{
		Topology: c.Spec.Topology != nil, Paused: c.paused(), Deleting: c.Metadata.Deleting(),
		Protected: c.Metadata.Annotated(annotationProtected), Management: p.isManagementCluster(c),
	}
}

func (p *provider) isManagementCluster(c *cluster) bool {
	if kube.Key(c.Metadata.Namespace, c.Metadata.Name) == p.settings.ManagementCluster {
		return true
	}
	if c.Spec.Endpoint.Host == "" {
		return false
	}
	server, err := url.Parse(p.Client.Server())
	return err == nil && strings.EqualFold(c.endpoint(), net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443")))
}

func (c *cluster) endpoint() string {
	return net.JoinHostPort(c.Spec.Endpoint.Host, strconv.Itoa(c.Spec.Endpoint.Port))
}

func (c *cluster) identity() fleet.Identity {
	meta := c.Metadata
	return fleet.Identity{UID: meta.UID, Name: meta.Name, Place: fleet.Place{Namespace: meta.Namespace}, Labels: meta.Labels}
}

// clusterRecords gives the cluster, and its control plane, which the Cluster's own status describes.
func (p *provider) clusterRecords(c *cluster) []fleet.Record {
	own, plane, workers := p.traitsOf(c), controlPlaneRecord(c), c.health().Workers
	record := fleet.Cluster{
		Key: plane.Cluster, Identity: c.identity(), Kind: "Kubernetes", Version: plane.Version,
		Status: clusterStatus(c), Created: c.Metadata.CreationTimestamp,
		Ready: plane.Ready + workers.Ready, Desired: plane.Desired + orZero(workers.Desired),
		OperatorsOnly: own.Management, Unreachable: c.unreachable(), Private: providers.JSON(own),
	}
	record.Usage.Nodes = record.Desired
	if t := c.Spec.Topology; t != nil {
		_, class := c.class()
		record.Facts = append(record.Facts, fleet.Fact{Name: "Class", Value: class})
		record.Usage.Nodes = max(record.Desired, plane.Desired+mostMachines(t.Workers.Deployments)+mostMachines(t.Workers.Pools))
	}
	if c.Spec.Endpoint.Host != "" {
		record.Facts = append(record.Facts, fleet.Fact{Name: "API server", Value: "https://" + c.endpoint(), Copy: true})
	}
	if kind := c.Spec.InfrastructureRef.Kind; kind != "" {
		record.Facts = append(record.Facts, fleet.Fact{Name: "Infrastructure", Value: cmp.Or(strings.TrimSuffix(kind, "Cluster"), kind)})
	}
	if own.Protected {
		record.Facts = append(record.Facts, fleet.Fact{Name: "Deletion", Value: "Protected"})
	}
	if own.Management {
		record.Notices = append(record.Notices, "This is the management cluster itself. Only operators see it, and it cannot be deleted here.")
	}
	if owner := gitops.Owner(apiGroup, "Cluster", c.Metadata); owner != "" {
		record.Notices = append(record.Notices, owner+" manages this cluster, so each change is offered as YAML to commit.")
	}
	return []fleet.Record{record, plane}
}

// mostMachines counts an autoscaled group at its maximum, which is what its team may come to use.
func mostMachines(groups []topologyGroup) (count int) {
	for _, g := range groups {
		bounds, _ := autoscaling(g.Metadata.Annotations)
		count += max(orZero(g.Replicas), bounds.max)
	}
	return count
}

func orZero(n *int) int {
	if n == nil {
		return 0
	}
	return *n
}

func controlPlaneRecord(c *cluster) fleet.Group {
	count := c.health().ControlPlane
	record := fleet.Group{
		Cluster: kube.Key(c.Metadata.Namespace, c.Metadata.Name), Key: controlPlaneKey,
		Name: "control plane", Kind: controlPlane.title(), Status: controlPlaneStatus(c), Ready: count.Ready, Desired: orZero(count.Desired),
		Version: c.controlPlaneVersion,
	}
	if t := c.Spec.Topology; t != nil {
		record.Version, record.Desired = t.Version, orZero(cmp.Or(t.ControlPlane.Replicas, count.Desired))
	}
	if kind := c.Spec.ControlPlaneRef.Kind; kind != "" {
		record.Facts = []fleet.Fact{{Name: "Managed by", Value: kind}}
	} else if c.Spec.Topology == nil {
		record.Private = providers.JSON(traits{Unsized: "No control plane provider manages these machines."})
	}
	return record
}

func groupRecord(g *machineGroup) fleet.Group {
	id := g.id()
	record := fleet.Group{
		Cluster: kube.Key(g.Metadata.Namespace, g.Spec.ClusterName), Key: id.key(), Name: id.name, Kind: g.Kind.title(),
		Status: groupStatus(g), Version: g.Spec.Template.Spec.Version, Ready: g.Status.Ready, Desired: g.Spec.Replicas,
	}
	own := g.traits()
	if bounds, ok := autoscaling(g.Metadata.Annotations); ok {
		record.Facts = append(record.Facts, fleet.Fact{Name: "Autoscaled", Value: fmt.Sprintf("%d to %d", bounds.min, bounds.max)})
	}
	if zone := g.Spec.Template.Spec.FailureDomain; zone != "" {
		record.Facts = append(record.Facts, fleet.Fact{Name: "Zone", Value: zone})
	}
	if own != (traits{}) {
		record.Private = providers.JSON(own)
	}
	return record
}

func (g *machineGroup) traits() (t traits) {
	_, t.Autoscaled = autoscaling(g.Metadata.Annotations)
	t.Deleting = g.Metadata.Deleting()
	if by, set := g.Metadata.Annotations[annotationManagedBy]; set && by != "false" && !t.Autoscaled {
		t.Unsized = "An autoscaler of its infrastructure provider sets its size."
	}
	return t
}

func (p *provider) machineRecords(m *machine) []fleet.Record {
	record := memberRecord(m)
	if record.Health == fleet.Healthy && record.Version != "" {
		p.running.LoadOrStore(record.Version, true)
	}
	return []fleet.Record{record}
}

func memberRecord(m *machine) fleet.Member {
	meta := m.Metadata
	record := fleet.Member{
		Cluster: kube.Key(meta.Namespace, m.Spec.ClusterName), Group: groupOf(meta.Labels).key(),
		Key: meta.Name, UID: meta.UID, Name: meta.Name, Status: machineStatus(m),
		Zone: cmp.Or(m.Status.FailureDomain, m.Spec.FailureDomain), Version: m.Spec.Version, Created: meta.CreationTimestamp,
	}
	if node := m.Status.NodeRef.Name; node != "" && node != meta.Name {
		record.Facts = []fleet.Fact{{Name: "Node", Value: node, Copy: true}}
	}
	return record
}
