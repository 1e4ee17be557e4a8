// Package remediation repairs machines through Cluster API's external remediation. A health check that
// points at Watchbill's template raises a request and does nothing more; approving supplies the
// condition on which the Machine's owner acts. See docs/cluster-api-repairs.md.
package remediation

import (
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/actions"
	"example.com/watchbill/providers/capi/objects"
)

// Repairer plans and carries out repairs, and the changes that turn their approval on or off.
type Repairer struct{ objects.Reader }

// RepairExecutor carries out the plans of RepairForm.
func (p Repairer) RepairExecutor() actions.Executor {
	return actions.WithGoal(func(job providers.Job, goal repairGoal) repairJob { return repairJob{p, job, goal} })
}

// GateExecutor carries out the plans of GroupApprovalForm and ClassApprovalForm.
func (p Repairer) GateExecutor() actions.Executor {
	return actions.WithGoal(func(job providers.Job, goal gateGoal) gateJob { return gateJob{p, job, goal} })
}
