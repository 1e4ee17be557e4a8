package nubes

import (
	"context"
	"encoding/json"
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

func (e execution) Find(ctx context.Context, s ops.Step) (providers.Effect, error) {
	ctx = e.redacting(ctx)
	var happened bool
	var err error
	otherwise := providers.SafeToSend
	switch s.Name {
	case stepRegister:
		// Names are unique, so a second request cannot make a twin.
		happened, err = e.adopt(ctx, s)
	case stepDraft:
		// A draft cannot be proved ours, and changes nothing until it is run: make another.
		e.Run.Restarted = true
	case stepValue:
		happened, err = e.draftHas(ctx, s)
		if apperr.CodeOf(err) == apperr.Unavailable {
			// What the draft holds is not known, so it is left unrun and a new one is filled.
			e.Run.Restarted = true
			e.Run.Step = slices.IndexFunc(e.Plan.Steps, func(s ops.Step) bool { return s.Name == stepDraft })
			return providers.SafeToSend, nil
		}
	case stepRun:
		// A run is not known to be idempotent, so it is never sent again.
		var found job
		found, err = e.api.job(ctx, e.draftUID())
		happened = found.wasSent()
		otherwise = providers.CannotTell
	}
	if happened {
		return providers.Happened, nil
	}
	return otherwise, err
}

// adopt looks for the instance that has the planned name and this plan's marker.
func (e execution) adopt(ctx context.Context, s ops.Step) (bool, error) {
	var planned registration
	if err := json.Unmarshal(s.Body, &planned); err != nil {
		return false, err
	}
	rows, err := e.api.instances(ctx, liveOf(planned.Service))
	if err == nil {
		rows = slices.DeleteFunc(rows, func(row listed) bool { return !row.isNamed(planned.Name) })
		e.Run.CreatedUID, err = e.api.marked(ctx, rows, planned.Description)
	}
	return e.Run.CreatedUID != "", err
}

func (e execution) draftHas(ctx context.Context, s ops.Step) (bool, error) {
	var planned valueRequest
	if err := json.Unmarshal(s.Body, &planned); err != nil {
		return false, err
	}
	type stored struct {
		Param scalar `json:"svcOperationCfsParamId"`
		Value scalar `json:"paramValue"`
	}
	values, err := get[[]stored](ctx, e.api, "/instanceOperationCfsParams?instanceOperationUid="+e.draftUID(), "results")
	i := slices.IndexFunc(values, func(v stored) bool { return v.Param.integer() == planned.Param })
	if i < 0 {
		return false, err
	}
	if s.Shown != nil {
		_ = json.Unmarshal(s.Shown, &planned) // secrets come back masked
	}
	if !tolerance.Contains(string(values[i].Value), unpack(planned.Value)) {
		return false, unexpected("the draft holds another value")
	}
	return true, nil
}
