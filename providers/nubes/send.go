package nubes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// The keys of Run.Learned.
const (
	learnedDraft  = "draft"
	learnedFaults = "faults"
	learnedFault  = "lastFault"
	learnedDoubt  = "doubtSince"
)

// maxFaults is how many server faults the steps before the run may meet, which are safe to repeat.
const maxFaults = 5

// flow is one operation on its way through Nubes' steps.
type flow struct {
	*provider
	providers.Job
	goal goal
}

func (p *provider) flowOf(ctx context.Context, j providers.Job) (context.Context, flow) {
	f := flow{provider: p, Job: j}
	_ = json.Unmarshal(j.Plan.Goal, &f.goal) // written by this package
	return hiding(ctx, secretsOf(j.Plan.Steps)), f
}

// secretsOf finds the values that the steps carry and do not show.
func secretsOf(steps []ops.Step) (secrets []string) {
	for _, s := range steps {
		var sent, shown valueRequest
		if json.Unmarshal(s.Body, &sent) != nil || json.Unmarshal(s.Shown, &shown) != nil || sent == shown {
			continue
		}
		var masked []string
		leaves(shown.Value, nil, func(path []string, value any) {
			if value == form.Mask {
				masked = append(masked, strings.Join(append(path, ""), "/"))
			}
		})
		leaves(sent.Value, nil, func(path []string, value any) {
			at := strings.Join(append(path, ""), "/")
			if text := jsonText(value); text != "" && slices.ContainsFunc(masked, func(above string) bool { return strings.HasPrefix(at, above) }) {
				secrets = append(secrets, text)
			}
		})
	}
	return secrets
}

func (f flow) instanceUID() string { return cmp.Or(f.goal.Instance, f.Run.CreatedUID) }

func (f flow) draftUID() string { return f.Run.Learned[learnedDraft] }

func (p *provider) Send(ctx context.Context, j providers.Job, s ops.Step) error {
	ctx, f := p.flowOf(ctx, j)
	if f.faults() >= maxFaults {
		return f.refused("Nubes failed %d times, last at the step %q, so nothing was run. %s", maxFaults, s.Title, j.Run.Learned[learnedFault])
	}
	switch s.Name {
	case stepRegister:
		return f.register(ctx, s)
	case stepDraft:
		return f.draft(ctx, s)
	case stepValue:
		return f.setValue(ctx, s)
	case stepRun:
		return f.run(ctx, s)
	}
	return providers.Refused("The plan has a step of the unknown kind %q.", s.Name)
}

// post sends the step with the uids learned so far. Each stands first in its
// body, so a value that happens to hold the same text is left alone.
func (f flow) post(ctx context.Context, s ops.Step, uidKey string) (string, error) {
	placeholder, uid := newDraft, f.draftUID()
	if s.Name == stepDraft {
		placeholder, uid = newInstance, f.instanceUID()
	}
	body := s.Body
	if s.Name != stepRegister {
		body = bytes.Replace(body, []byte(placeholder), []byte(uid), 1)
	}
	return f.api.post(ctx, strings.Replace(s.Path, newDraft, uid, 1), body, uidKey)
}

// outcome says what an error from a step means. Only a 4xx proves that Nubes did not act.
func (f flow) outcome(err error) error {
	answer, answered := errors.AsType[*apiError](err)
	switch {
	case !answered || answer.status == http.StatusRequestTimeout || answer.status < http.StatusBadRequest:
		return err
	case answer.status >= http.StatusInternalServerError:
		f.countFault(err)
		return err
	case slices.Contains([]int{http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusFailedDependency}, answer.status),
		answer.says("concurrent operations"), answer.says("missing dependency"), answer.says("orchestrator communication error"):
		return f.later(err)
	}
	return f.refused("%v", answer)
}

func (f flow) faults() int { return scalar(f.Run.Learned[learnedFaults]).integer() }

// countFault counts the server's own faults, which tend to last, but not the gateway's.
func (f flow) countFault(err error) {
	if providers.StatusOf(err) == http.StatusInternalServerError {
		f.Run.Learned[learnedFaults], f.Run.Learned[learnedFault] = strconv.Itoa(f.faults()+1), err.Error()
	}
}

func (f flow) later(err error) error {
	wait := f.poll / 6
	if answer, ok := errors.AsType[*apiError](err); ok {
		wait = max(wait, answer.retryAfter)
	}
	return providers.Later(wait, "Waiting to try again. %v", err)
}

func (f flow) refused(format string, args ...any) error {
	if f.Run.CreatedUID != "" {
		format += leftBehind
	}
	return providers.Refused(format, args...)
}

const leftBehind = " (The instance's record stays in Nubes and holds the name: finish creating it from its page, or remove it in Nubes.)"

var errNoUID = unexpected("the answer does not name what it created")

func (f flow) register(ctx context.Context, s ops.Step) error {
	uid, err := f.post(ctx, s, "instanceUid")
	if answer, ok := errors.AsType[*apiError](err); ok && answer.says("not unique") {
		// The holder of the name may be this operation's own earlier request, arriving late.
		if adopted, err := f.adopt(ctx, s); err != nil {
			return f.later(err)
		} else if adopted {
			return nil
		}
		return providers.Refused("The name is taken in Nubes, perhaps by a deleted instance. Nothing was created.")
	}
	if err != nil {
		return f.outcome(err)
	}
	if f.Run.CreatedUID = uid; uid == "" {
		return errNoUID
	}
	return nil
}

// adopt looks for the instance that has the planned name and this plan's marker.
func (f flow) adopt(ctx context.Context, s ops.Step) (bool, error) {
	var planned registration
	if err := json.Unmarshal(s.Body, &planned); err != nil {
		return false, err
	}
	rows, err := f.api.instances(ctx, liveOf(planned.Service))
	if err == nil {
		rows = slices.DeleteFunc(rows, func(row listed) bool { return !row.isNamed(planned.Name) })
		f.Run.CreatedUID, err = f.api.marked(ctx, rows, planned.Description)
	}
	return f.Run.CreatedUID != "", err
}

func (f flow) draft(ctx context.Context, s ops.Step) error {
	if _, err := f.idleInstance(ctx); err != nil {
		return err
	}
	uid, err := f.post(ctx, s, "instanceOperationUid")
	if err != nil {
		return f.outcome(err)
	}
	if uid == "" {
		return f.refused("%v Nothing was run.", errNoUID)
	}
	f.Run.Learned[learnedDraft], f.Run.Tasks = uid, append(f.Run.Tasks, uid)
	return nil
}

// idleInstance returns an error that says to wait or stop unless the operation can be run now.
func (f flow) idleInstance(ctx context.Context) (instance, error) {
	in, err := f.liveInstance(ctx, f.instanceUID())
	_, offered := findOperation(in.Available, f.goal.Operation)
	switch fresh := f.goal.Instance == ""; {
	case apperr.CodeOf(err) == apperr.NotFound && !fresh:
		return in, providers.Outdated("%v", err)
	case err != nil:
		return in, f.later(err)
	case in.isBusy():
		return in, providers.Later(f.poll/6, "Waiting for another operation on the instance to end in Nubes.")
	case !offered && (!fresh || in.is(statusRunning)):
		return in, providers.Outdated("%s", notOffered(in.Status.text()))
	}
	return in, nil
}

func (f flow) setValue(ctx context.Context, s ops.Step) error {
	_, err := f.post(ctx, s, "")
	if status := providers.StatusOf(err); status == http.StatusBadRequest || status == http.StatusConflict {
		// It may be refused as the twin of an earlier request that arrived late.
		if has, _ := f.draftHas(ctx, s); has {
			return nil
		}
	}
	return f.outcome(err)
}

func (f flow) draftHas(ctx context.Context, s ops.Step) (bool, error) {
	var planned valueRequest
	if err := json.Unmarshal(s.Body, &planned); err != nil {
		return false, err
	}
	type stored struct {
		Param scalar `json:"svcOperationCfsParamId"`
		Value scalar `json:"paramValue"`
	}
	values, err := get[[]stored](ctx, f.api, "/instanceOperationCfsParams?instanceOperationUid="+f.draftUID(), "results")
	i := slices.IndexFunc(values, func(v stored) bool { return v.Param.integer() == planned.Param })
	if i < 0 {
		return false, err
	}
	if s.Shown != nil {
		_ = json.Unmarshal(s.Shown, &planned) // secrets come back masked
	}
	if !holds(string(values[i].Value), unpack(planned.Value)) {
		return false, unexpected("the draft holds another value")
	}
	return true, nil
}

func (f flow) run(ctx context.Context, s ops.Step) error {
	in, err := f.idleInstance(ctx)
	if err == nil && f.goal.Operation == opModify {
		err = f.checkNothingIsReset(ctx, in)
	}
	if err == nil {
		err = f.validate(ctx)
	}
	if err != nil {
		return err
	}
	defer f.Refresh(in.UID)
	if _, err = f.post(ctx, s, ""); providers.StatusOf(err)/100 != 4 {
		return err // a 500 may well have started the job, which Find will tell
	}
	if providers.StatusOf(err) == http.StatusTooManyRequests {
		return f.later(err)
	}
	// "Concurrent operations" can be about this very job.
	if j, readErr := f.api.job(ctx, f.draftUID()); readErr != nil {
		return err
	} else if j.wasSent() {
		return nil
	}
	return f.outcome(err)
}

// checkNothingIsReset looks again just before the run, since filling a draft takes many calls.
func (f flow) checkNothingIsReset(ctx context.Context, in instance) error {
	for _, code := range slices.Sorted(maps.Keys(f.goal.Before)) {
		if !holds(in.State.Params[code], f.goal.Before[code]) {
			return providers.Outdated("%s was changed in Nubes while the request was being filled in. Nothing was run.", code)
		}
	}
	// The draft's own form often cannot be read; the general one, which was planned from, then stands.
	own, _ := get[operationForm](ctx, f.api, "/instanceOperations/"+f.draftUID()+"?fields=cfsParams", "instanceOperation")
	for _, p := range own.Params {
		if _, planned := f.goal.Before[p.Code]; !planned && in.State.Params[p.Code] != nil {
			return providers.Outdated("Nubes' form for this instance has %s, which the plan does not carry and so could reset. Nothing was run.", p.Code)
		}
	}
	return nil
}

// validate is skipped for a draft without values, for which the call is not known to work.
func (f flow) validate(ctx context.Context) error {
	if !slices.ContainsFunc(f.Plan.Steps, func(s ops.Step) bool { return s.Name == stepValue }) {
		return nil
	}
	_, err := f.api.read(ctx, "/instanceOperations/"+f.draftUID()+"/validate-cfs")
	switch status := providers.StatusOf(err); {
	case err == nil:
		return nil
	case providers.IsRejected(status):
		return f.outcome(err)
	}
	f.countFault(err)
	return f.later(err)
}

func (p *provider) Find(ctx context.Context, j providers.Job, s ops.Step) (providers.Effect, error) {
	ctx, f := p.flowOf(ctx, j)
	var happened bool
	var err error
	otherwise := providers.SafeToSend
	switch s.Name {
	case stepRegister:
		// Names are unique, so a second request cannot make a twin.
		happened, err = f.adopt(ctx, s)
	case stepDraft:
		// A draft cannot be proved ours, and changes nothing until it is run: make another.
		j.Run.Restarted = true
	case stepValue:
		if happened, err = f.draftHas(ctx, s); apperr.CodeOf(err) == apperr.Unavailable {
			// What the draft holds is in doubt, so it is left unrun and a new one is filled.
			j.Run.Restarted = true
			j.Run.Step, err = slices.IndexFunc(j.Plan.Steps, func(s ops.Step) bool { return s.Name == stepDraft }), nil
		}
	case stepRun:
		// A run is not known to be idempotent, so it is never sent again.
		var found job
		found, err = p.api.job(ctx, f.draftUID())
		happened, otherwise = found.wasSent(), providers.CannotTell
	}
	if happened {
		return providers.Happened, nil
	}
	return otherwise, err
}
