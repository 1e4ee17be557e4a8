package ops

import (
	"cmp"

	"example.com/watchbill/internal/model/fleet"
)

// ChangeFile names an action in the file that `watchbill apply` reads; "values" follow it.
// It uses names, not ids, so that it can be kept and reviewed.
type ChangeFile struct {
	Connection string `yaml:"connection" json:"connection,omitempty"`
	// Team owns what is created, or is Unowned.
	Team string `yaml:"team" json:"team,omitempty"`
	// Cluster is a name or an id. Place tells clusters of one name apart, as Place.Where writes it.
	Cluster string `yaml:"cluster" json:"cluster,omitempty"`
	Place   string `yaml:"place" json:"place,omitempty"`
	Action  string `yaml:"action" json:"action"`
	Group   string `yaml:"group" json:"group,omitempty"`
	Member  string `yaml:"member" json:"member,omitempty"`
}

// ChangeFile names the plan's action as such a file does.
func (p Plan) ChangeFile() ChangeFile {
	target := p.Action.Target()
	file := ChangeFile{Connection: p.Connection, Action: target.Action, Group: target.Group, Member: target.Member}
	switch {
	case target.Cluster == "":
		file.Team = cmp.Or(p.Team, fleet.Unowned)
	case p.Creates != nil:
		file.Cluster = p.ClusterName // the subject is the new cluster, not this one
	default:
		file.Cluster, file.Place = p.ClusterName, p.Subject.Where()
	}
	return file
}
