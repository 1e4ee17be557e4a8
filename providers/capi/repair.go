package capi

import (
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/actions"
)

// repairer plans and carries out repairs, and the changes that turn their approval on or off.
type repairer struct{ reader }

// repairExecutor carries out the plans of RepairForm.
func (p repairer) repairExecutor() actions.Executor {
	return actions.WithGoal(func(job providers.Job, goal repairGoal) repairJob { return repairJob{p, job, goal} })
}

// gateExecutor carries out the plans of GroupApprovalForm and ClassApprovalForm.
func (p repairer) gateExecutor() actions.Executor {
	return actions.WithGoal(func(job providers.Job, goal gateGoal) gateJob { return gateJob{p, job, goal} })
}
