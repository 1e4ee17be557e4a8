package api

import (
	"context"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/ops"
)

// writesResource is the switch that stops every write to every provider.
// The same switch is under /repairs/fleet, where it was released.
type writesResource struct{ handlers.Services }

func (h writesResource) register(api *API) {
	Resource(api, get("/writes", "Get whether writes to providers are stopped"), h.status)
	Resource(api, post("/writes/stop", "Stop every write to every provider, with a reason"), h.setStopped(true))
	Resource(api, post("/writes/resume", "Let writes to providers go on"), h.setStopped(false))
}

// WriteStatus is the position of the switch.
type WriteStatus struct {
	Stopped   bool           `json:"stopped"`
	WriteStop *ops.WriteStop `json:"writeStop,omitempty"`
	Revision  string         `json:"revision"`
}

func writeStatusOf(guardrails FleetGuardrails) WriteStatus {
	return WriteStatus{Stopped: guardrails.WriteStop != nil, WriteStop: guardrails.WriteStop, Revision: guardrails.Revision}
}

func (h writesResource) status(ctx context.Context, caller auth.Caller, in *struct{}) (WriteStatus, error) {
	guardrails, err := repairPolicyResource(h).fleet(ctx, caller, in)
	return writeStatusOf(guardrails), err
}

func (h writesResource) setStopped(stop bool) handler[stopRequest, WriteStatus] {
	return func(ctx context.Context, caller auth.Caller, in *stopRequest) (WriteStatus, error) {
		guardrails, err := repairPolicyResource(h).stopWrites(stop)(ctx, caller, in)
		return writeStatusOf(guardrails), err
	}
}
