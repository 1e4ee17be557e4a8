package ack

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/providers/kube"
)

var (
	nodesResource  = kube.Resource{Version: "v1", Plural: "nodes"}
	eventsResource = kube.Resource{Version: "v1", Plural: "events"}
)

// kubeNode is the part of a Kubernetes Node that tells of its repair.
type kubeNode struct {
	Metadata struct {
		Name, UID     string
		Labels        map[string]string
		ManagedFields []struct {
			Manager  string
			FieldsV1 struct {
				Metadata struct {
					Labels map[string]struct{} `json:"f:labels"`
				} `json:"f:metadata"`
			}
		}
	}
	Spec struct {
		Taints []struct{ Key string }
	}
	Status struct {
		Conditions kube.Conditions
		NodeInfo   struct{ KubeletVersion string }
	}
}

func (n *kubeNode) has(l label) bool {
	value, present := n.Metadata.Labels[l.Key]
	return present && value == l.Value
}

func (n *kubeNode) asks(q question) bool { return n.has(q.Inquiring) && !n.has(q.Approved) }

// approvedHere reports whether the API server credits the approving label to Watchbill.
func (n *kubeNode) approvedHere(q question) bool {
	for _, entry := range n.Metadata.ManagedFields {
		if _, wrote := entry.FieldsV1.Metadata.Labels["f:"+q.Approved.Key]; wrote && entry.Manager == kube.FieldManager {
			return n.has(q.Approved)
		}
	}
	return false
}

func (n *kubeNode) tainted() bool {
	return slices.ContainsFunc(n.Spec.Taints, func(taint struct{ Key string }) bool { return taint.Key == needsRepair })
}

func (n *kubeNode) zone() string { return n.Metadata.Labels["topology.kubernetes.io/zone"] }

// goodWhenTrue are the conditions that are not findings of a fault. Terway adds SufficientIP.
var goodWhenTrue = []string{"Ready", "SufficientIP"}

// faultConditions are the conditions that tell of a fault, the oldest first.
func (n *kubeNode) faultConditions() (found kube.Conditions) {
	for _, c := range n.Status.Conditions {
		if c.True() != slices.Contains(goodWhenTrue, c.Type) {
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b kube.Condition) int { return a.LastTransitionTime.Compare(b.LastTransitionTime) })
	return found
}

// questions lists the ways in which ACK may ask about the node: by its pool's switch,
// by the bound policy's labels, and by any default step label that the node carries.
func (n *kubeNode) questions(bound policy) []question {
	questions := append([]question{poolQuestion}, bound.questions()...)
	for _, key := range slices.Sorted(maps.Keys(n.Metadata.Labels)) {
		if isStepLabel(key) {
			questions = append(questions, defaultQuestion(key, english.Sentence(key[strings.Index(key, "/")+1:])))
		}
	}
	return questions
}

// kubeNodes gives the Nodes of some pools by name.
func (p *provider) kubeNodes(ctx context.Context, clusterID string, poolIDs []string) (map[string]*kubeNode, error) {
	nodes := map[string]*kubeNode{}
	return nodes, p.withKube(ctx, clusterID, func(ctx context.Context, client *kube.Client) error {
		query := kube.Query{Labels: poolLabel + " in (" + strings.Join(poolIDs, ",") + ")"}
		_, err := kube.List(ctx, client, nodesResource, query, func(n *kubeNode) error {
			nodes[n.Metadata.Name] = n
			return nil
		})
		return err
	})
}

// kubeNode gives one Node, or nil if it is gone.
func (p *provider) kubeNode(ctx context.Context, clusterID, name string) (*kubeNode, error) {
	var n kubeNode
	err := p.withKube(ctx, clusterID, func(ctx context.Context, client *kube.Client) error {
		return client.Get(ctx, nodesResource.Named("", name), &n)
	})
	if kube.IsGone(err) {
		return nil, nil
	}
	return &n, err
}

type repairEvent struct {
	Reason, Message          string
	LastTimestamp, EventTime timestamp
}

func (e repairEvent) time() time.Time { return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time) }

// repairEvents lists what ACK has said about the node's repairs since one of our own times, oldest first.
func (p *provider) repairEvents(ctx context.Context, clusterID, name string, since time.Time) (events []repairEvent, err error) {
	err = p.withKube(ctx, clusterID, func(ctx context.Context, client *kube.Client) error {
		aboutNode := kube.Query{Fields: "involvedObject.kind=Node,involvedObject.name=" + name}
		events, err = kube.All[repairEvent](ctx, client, eventsResource, aboutNode)
		return err
	})
	since = p.stateOf(clusterID).access.clock.At(since)
	events = slices.DeleteFunc(events, func(e repairEvent) bool {
		return !strings.HasPrefix(e.Reason, "NodeRepair") || e.time().Before(since.Truncate(time.Second))
	})
	slices.SortStableFunc(events, func(a, b repairEvent) int { return a.time().Compare(b.time()) })
	return events, err
}
