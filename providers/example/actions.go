package example

import (
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/actions"
)

const stillResizing = "Wait until the last resize has ended."

func (p *provider) actionTable() *actions.Table[actions.Target] {
	return actions.New(actions.Config[actions.Target]{
		Describe: func(target actions.Target) actions.Target { return target },
		Actions: []actions.Action[actions.Target]{{
			Action:  fleet.Action{Name: "resize", Title: "Resize", Help: "Change the number of nodes.", Primary: true},
			Level:   actions.OnCluster,
			Offer:   offerResize,
			Form:    p.resizeForm,
			Execute: actions.WithGoal(p.newResize),
		}},
	})
}

func offerResize(target actions.Target, offer *fleet.Action) bool {
	if target.Health == fleet.Changing {
		offer.Unavailable = stillResizing
	}
	return true
}
