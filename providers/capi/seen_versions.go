package capi

import (
	"slices"
	"sync"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/capi/objects"
)

// seenVersions is what the watch has learned of the Kubernetes versions in use.
type seenVersions struct {
	// running is the set of versions that ready machines have been seen to run.
	running sync.Map
	// asked is the set of askedVersions.
	asked sync.Map
}

// An askedVersion is one that a kind of control plane has been asked for, and has come up with.
type askedVersion struct{ planeKind, version string }

func (s *seenVersions) sawMember(member fleet.Member) {
	if member.Health == fleet.Healthy && member.Version != "" {
		s.running.LoadOrStore(member.Version, true)
	}
}

func (s *seenVersions) sawCluster(c *objects.Cluster) {
	if kind := c.Spec.ControlPlaneRef.Kind; kind != "" && c.Availability().True() {
		s.asked.LoadOrStore(askedVersion{kind, c.Version()}, true)
	}
}

// runs reports whether some machine has been seen to run the version.
func (s *seenVersions) runs(version string) bool {
	for running := range s.running.Range {
		if objects.Satisfies(running.(string), version) {
			return true
		}
	}
	return false
}

// distributionsOf lists those that a kind of control plane is known to take.
func (s *seenVersions) distributionsOf(planeKind string) (distributions []string) {
	for key := range s.asked.Range {
		asked := key.(askedVersion)
		if parsed := objects.ParseVersion(asked.version); parsed != nil && asked.planeKind == planeKind {
			distributions = append(distributions, parsed.Distribution)
		}
	}
	return distributions
}

// runningOf lists the versions that run, of any of the distributions.
func (s *seenVersions) runningOf(distributions []string) (versions []string) {
	for running := range s.running.Range {
		if parsed := objects.ParseVersion(running.(string)); parsed != nil && slices.Contains(distributions, parsed.Distribution) {
			versions = append(versions, running.(string))
		}
	}
	return versions
}
