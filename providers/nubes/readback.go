package nubes

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/rest"
)

// shortfall says how an instance falls short of what was asked. Its text is empty once that is reached.
type shortfall struct {
	text string
	// isInDoubt means that the instance may be as asked, in a way that Watchbill cannot read.
	isInDoubt bool
}

func (e execution) missing(ctx context.Context) (shortfall, error) {
	in, err := e.api.instance(ctx, e.instanceUID())
	if e.goal.Operation == opDelete && rest.StatusOf(err) == http.StatusNotFound {
		return e.stillListed(ctx)
	}
	if err != nil {
		return shortfall{}, err
	}
	if !e.goal.hasStatus(in) {
		isKnown := in.isDeleted() || in.hasFailed() || slices.ContainsFunc([]string{statusRunning, statusSuspended, statusNotCreated}, in.is)
		return shortfall{text: fmt.Sprintf("the instance is %q", in.Status.text()), isInDoubt: !isKnown}, nil
	}
	return e.goal.missingValue(in), nil
}

// stillListed checks a 404, which the gateway could also give for reasons of its own.
func (e execution) stillListed(ctx context.Context) (shortfall, error) {
	rows, err := e.api.instances(ctx, url.Values{"isDeleted": {"false"}})
	if slices.ContainsFunc(rows, func(row listed) bool { return row.UID == e.instanceUID() }) {
		return shortfall{text: "it still lists the instance, which it cannot read", isInDoubt: true}, nil
	}
	return shortfall{}, err
}

func (g goal) hasStatus(in instance) bool {
	switch {
	case in.isDeleted() || g.Operation == opDelete:
		return in.isDeleted() && g.Operation == opDelete
	case g.Operation == opCreate || g.Operation == opResume:
		return in.is(statusRunning)
	case g.Operation == opSuspend:
		return in.is(statusSuspended)
	}
	return in.is(statusRunning) || in.is(statusSuspended)
}

// missingValue passes over secrets, which cannot be read back. Only a value that
// the state has shown before is known to be shown in the form in which it is sent.
func (g goal) missingValue(in instance) (found shortfall) {
	for _, code := range slices.Sorted(maps.Keys(g.After)) {
		switch {
		case keepsRemoved(in.State.Params[code], g.Before[code], g.After[code]):
			found = shortfall{text: code + " still has a value that was taken out of it", isInDoubt: true}
		case tolerance.Contains(in.State.Params[code], g.After[code]):
		case g.Before[code] != nil:
			return shortfall{text: code + " does not have the value that was asked for"}
		case found.text == "":
			found = shortfall{text: "the instance does not show " + code + " as it was asked for", isInDoubt: true}
		}
	}
	return found
}

// keepsRemoved reports whether the state still has a value, or a key of a group or map, that the change left out.
// Nubes may have kept it, or have reset it to a default that is the same.
func keepsRemoved(state, before, after any) bool {
	if after == nil {
		return !form.Equal(before, nil) && tolerance.Contains(state, before)
	}
	had, _ := before.(jsondoc.Object)
	has, _ := unpack(state).(jsondoc.Object)
	wanted, _ := unpack(after).(jsondoc.Object)
	for key, value := range had {
		if keepsRemoved(has[key], value, wanted[key]) {
			return true
		}
	}
	return false
}
