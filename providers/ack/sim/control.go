package sim

import (
	"fmt"
	"time"
)

// LimitPages makes pages hold at most n items, however many are asked for.
func (s *Server) LimitPages(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pageLimit = n
}

// RequireToken makes every call need this STS token.
func (s *Server) RequireToken(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.securityToken = token
}

// FailNextTask makes the next task that starts end with this error.
func (s *Server) FailNextTask(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextTaskFailure = message
}

// FailNextCheck makes the next check that starts find this fault.
func (s *Server) FailNextCheck(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextCheckFault = message
}

// edit changes a cluster, found by its name or ID, behind the API's back.
func (s *Server) edit(key string, change func(*cluster) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	c := s.account.cluster(key)
	if c == nil {
		return fmt.Errorf("the ACK simulator has no cluster %q", key)
	}
	defer s.save()
	return change(c)
}

func (s *Server) editNode(key, name string, change func(*node)) error {
	return s.edit(key, func(c *cluster) error {
		_, n := c.node(name)
		if n == nil {
			return fmt.Errorf("the cluster %s has no node %q", c.Name, name)
		}
		change(n)
		n.Revision++
		return nil
	})
}

// BreakNode gives a healthy node a fault. If it is incurable, the repair will fail.
func (s *Server) BreakNode(cluster, name string, kind FaultKind, incurable bool) error {
	return s.editNode(cluster, name, func(n *node) {
		if n.Incident == nil {
			n.Incident = &incident{Kind: kind, Since: time.Now(), Incurable: incurable}
		}
	})
}

// HealNode makes a node's fault go away without a repair.
func (s *Server) HealNode(cluster, name string) error {
	return s.editNode(cluster, name, (*node).heal)
}

// LabelNode sets a Node's label as someone with kubectl would. An empty value removes it.
func (s *Server) LabelNode(cluster, name, key, value string) error {
	return s.editNode(cluster, name, func(n *node) { n.setLabel(key, value, "kubectl-label") })
}

// BlockDrain makes a disruption budget block the node's drain, or lets it go.
func (s *Server) BlockDrain(cluster, name string, blocked bool) error {
	return s.editNode(cluster, name, func(n *node) { n.DrainBlocked = blocked })
}

// SetPrivate makes a cluster's Kubernetes API unreachable, or reachable again.
func (s *Server) SetPrivate(key string, private bool) error {
	return s.edit(key, func(c *cluster) error { c.Private = private; return nil })
}

// SetState makes a cluster and all its pools report a state, known or not.
func (s *Server) SetState(key, clusterState, poolState string) error {
	return s.edit(key, func(c *cluster) error {
		c.State = clusterState
		for _, p := range c.Pools {
			p.State = poolState
		}
		return nil
	})
}

// SetVersion gives a cluster's control plane a version, as an upgrade made elsewhere would.
func (s *Server) SetVersion(key, version string) error {
	return s.edit(key, func(c *cluster) error { c.Version = version; return nil })
}

// SetKubeconfig makes the cluster hand out another API server's kubeconfig in place of its own.
func (s *Server) SetKubeconfig(key, kubeconfig string) error {
	return s.edit(key, func(c *cluster) error { c.Kubeconfig = kubeconfig; return nil })
}

// EditPool lays settings over a pool's, unchecked, as a change made elsewhere or by an older API would.
func (s *Server) EditPool(key, name string, settings map[string]any) error {
	return s.edit(key, func(c *cluster) error {
		p := c.pool(name)
		if p == nil {
			return fmt.Errorf("the cluster %s has no pool %q", c.Name, name)
		}
		overlay(p.Config, settings)
		return nil
	})
}
