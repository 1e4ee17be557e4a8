package actions

import (
	"encoding/json"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
)

// Level is the kind of thing that an action or a panel belongs to.
type Level int

// The levels.
const (
	OnCluster Level = iota
	OnGroup
	OnMember
	OnConnection
)

// LevelOf says what kind of thing a request is about.
func LevelOf(request providers.Request) Level {
	switch {
	case request.Cluster == nil:
		return OnConnection
	case request.Member != "":
		return OnMember
	case request.Group != "":
		return OnGroup
	}
	return OnCluster
}

// Target is one record of the mirror that can have actions and panels.
type Target struct {
	Level Level
	// Cluster is nil for the connection.
	Cluster *fleet.Detail
	// Group and Member are Keys. A member has both.
	Group, Member string
	// Health, Phase and Private are those of the target itself: the cluster's, the group's or the member's.
	Health  fleet.Health
	Phase   string
	Private json.RawMessage
}

// Targets lists a cluster, then its groups, then its members. For a nil cluster it lists the connection.
func Targets(cluster *fleet.Detail) []Target {
	if cluster == nil {
		return []Target{{Level: OnConnection}}
	}
	targets := make([]Target, 0, 1+len(cluster.Groups)+len(cluster.Members))
	targets = append(targets, Target{
		Level: OnCluster, Cluster: cluster,
		Health: cluster.Health, Phase: cluster.Phase, Private: cluster.Private,
	})
	for _, group := range cluster.Groups {
		targets = append(targets, Target{
			Level: OnGroup, Cluster: cluster, Group: group.Key,
			Health: group.Health, Phase: group.Phase, Private: group.Private,
		})
	}
	for _, member := range cluster.Members {
		targets = append(targets, Target{
			Level: OnMember, Cluster: cluster, Group: member.Group, Member: member.Key,
			Health: member.Health, Phase: member.Phase, Private: member.Private,
		})
	}
	return targets
}
