package nubes

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
)

func (e execution) Send(ctx context.Context, s ops.Step) error {
	ctx = e.redacting(ctx)
	if e.faults() >= maxFaults {
		return e.refused("Nubes failed %d times, last at the step %q, so nothing was run. %s", maxFaults, s.Title, e.Run.Learned[learnedFault])
	}
	switch s.Name {
	case stepRegister:
		return e.register(ctx, s)
	case stepDraft:
		return e.draft(ctx, s)
	case stepValue:
		return e.setValue(ctx, s)
	case stepRun:
		return e.run(ctx, s)
	}
	return providers.Refused("The plan has a step of the unknown kind %q.", s.Name)
}

// post sends the step with the uids learned so far. Each stands first in its
// body, so a value that happens to hold the same text is left alone.
func (e execution) post(ctx context.Context, s ops.Step, uidKey string) (string, error) {
	placeholder, uid := newDraft, e.draftUID()
	if s.Name == stepDraft {
		placeholder, uid = newInstance, e.instanceUID()
	}
	body := s.Body
	if s.Name != stepRegister {
		body = bytes.Replace(body, []byte(placeholder), []byte(uid), 1)
	}
	return e.api.post(ctx, strings.Replace(s.Path, newDraft, uid, 1), body, uidKey)
}

var errNoUID = unexpected("the answer does not name what it created")

func (e execution) register(ctx context.Context, s ops.Step) error {
	uid, err := e.post(ctx, s, "instanceUid")
	if errorSays(err, "not unique") {
		// The holder of the name may be this operation's own earlier request, arriving late.
		adopted, err := e.adopt(ctx, s)
		if err != nil {
			return e.later(err)
		}
		if adopted {
			return nil
		}
		return providers.Refused("The name is taken in Nubes, perhaps by a deleted instance. Nothing was created.")
	}
	if err != nil {
		return e.outcome(err)
	}
	e.Run.CreatedUID = uid
	if uid == "" {
		return errNoUID
	}
	return nil
}

func (e execution) draft(ctx context.Context, s ops.Step) error {
	if _, err := e.idleInstance(ctx); err != nil {
		return err
	}
	uid, err := e.post(ctx, s, "instanceOperationUid")
	if err != nil {
		return e.outcome(err)
	}
	if uid == "" {
		return e.refused("%v Nothing was run.", errNoUID)
	}
	e.Run.Learned[learnedDraft] = uid
	e.Run.Tasks = append(e.Run.Tasks, uid)
	return nil
}

// idleInstance returns an error that says to wait or stop unless the operation can be run now.
func (e execution) idleInstance(ctx context.Context) (instance, error) {
	in, err := e.liveInstance(ctx, e.instanceUID())
	_, offered := findOperation(in.Available, e.goal.Operation)
	isNew := e.goal.Instance == ""
	switch {
	case apperr.CodeOf(err) == apperr.NotFound && !isNew:
		return in, providers.Outdated("%v", err)
	case err != nil:
		return in, e.later(err)
	case in.isBusy():
		return in, providers.Later(e.retryInterval(), "Waiting for another operation on the instance to end in Nubes.")
	case !offered && (!isNew || in.is(statusRunning)):
		return in, providers.Outdated("%s", notOffered(in.Status.text()))
	}
	return in, nil
}

func (e execution) setValue(ctx context.Context, s ops.Step) error {
	_, err := e.post(ctx, s, "")
	if status := rest.StatusOf(err); status == http.StatusBadRequest || status == http.StatusConflict {
		// It may be refused as the twin of an earlier request that arrived late.
		if has, _ := e.draftHas(ctx, s); has {
			return nil
		}
	}
	return e.outcome(err)
}

func (e execution) run(ctx context.Context, s ops.Step) error {
	in, err := e.idleInstance(ctx)
	if err == nil && e.goal.Operation == opModify {
		err = e.checkNothingIsReset(ctx, in)
	}
	if err == nil {
		err = e.validate(ctx)
	}
	if err != nil {
		return err
	}
	defer e.Refresh(in.UID)
	_, err = e.post(ctx, s, "")
	status := rest.StatusOf(err)
	if status/100 != 4 {
		return err // a 500 may well have started the job, which Find will tell
	}
	if status == http.StatusTooManyRequests {
		return e.later(err)
	}
	// "Concurrent operations" can be about this very job.
	j, readErr := e.api.job(ctx, e.draftUID())
	if readErr != nil {
		return err
	}
	if j.wasSent() {
		return nil
	}
	return e.outcome(err)
}

// checkNothingIsReset looks again just before the run, since filling a draft takes many calls.
func (e execution) checkNothingIsReset(ctx context.Context, in instance) error {
	for _, code := range slices.Sorted(maps.Keys(e.goal.Before)) {
		if !tolerance.Contains(in.State.Params[code], e.goal.Before[code]) {
			return providers.Outdated("%s was changed in Nubes while the request was being filled in. Nothing was run.", code)
		}
	}
	// The draft's own form often cannot be read; the general one, which was planned from, then stands.
	own, _ := get[operationForm](ctx, e.api, "/instanceOperations/"+e.draftUID()+"?fields=cfsParams", "instanceOperation")
	for _, p := range own.Params {
		if _, planned := e.goal.Before[p.Code]; !planned && in.State.Params[p.Code] != nil {
			return providers.Outdated(
				"Nubes' form for this instance has %s, which the plan does not carry and so could reset. Nothing was run.", p.Code)
		}
	}
	return nil
}

// validate is skipped for a draft without values, for which the call is not known to work.
func (e execution) validate(ctx context.Context) error {
	if !slices.ContainsFunc(e.Plan.Steps, func(s ops.Step) bool { return s.Name == stepValue }) {
		return nil
	}
	_, err := e.api.read(ctx, "/instanceOperations/"+e.draftUID()+"/validate-cfs")
	switch {
	case err == nil:
		return nil
	case rest.ErrorOf(err).Rejected:
		return e.outcome(err)
	}
	e.countFault(err)
	return e.later(err)
}
