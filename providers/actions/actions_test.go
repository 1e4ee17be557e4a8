package actions_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/actions"
)

// formNoting gives a draft whose one note tells which form was built.
func formNoting(text string) actions.FormFunc {
	return func(context.Context, providers.Request, *form.Field) (providers.Draft, error) {
		return providers.Draft{Notes: []fleet.Consequence{{Text: text}}}, nil
	}
}

func exampleConfig() actions.Config[actions.Target] {
	ifFailed := func(target actions.Target, _ *fleet.Action) bool { return target.Health == fleet.Failed }
	return actions.Config[actions.Target]{
		Describe: func(target actions.Target) actions.Target { return target },
		Restrict: func(target actions.Target, offer *fleet.Action) { offer.Unavailable = target.Phase },
		Actions: []actions.Action[actions.Target]{
			{Action: fleet.Action{Name: "restart"}, Level: actions.OnMember, Offer: ifFailed, Form: formNoting("restart")},
			{Action: fleet.Action{Name: "scale"}, Level: actions.OnGroup, Form: formNoting("scale")},
			{Action: fleet.Action{Name: "delete"}, Level: actions.OnCluster, Form: formNoting("delete")},
			{Action: fleet.Action{Name: "create"}, Level: actions.OnConnection, Form: formNoting("create")},
		},
	}
}

func TestEachTargetGetsTheOffersOfItsLevel(t *testing.T) {
	config := exampleConfig()
	config.Discover = func(*fleet.Detail) []fleet.Action { return []fleet.Action{{Name: "suspend"}} }
	table := actions.New(config)
	cluster := &fleet.Detail{
		Groups: []fleet.Group{{Key: "a"}, {Key: "b", Status: fleet.Status{Phase: "deleting"}}},
		Members: []fleet.Member{
			{Group: "a", Key: "a-0"},
			{Group: "a", Key: "a-1", Status: fleet.Status{Health: fleet.Failed}},
		},
	}
	want := []fleet.Action{
		{Name: "delete"},
		{Name: "scale", Group: "a"},
		{Name: "scale", Group: "b", Unavailable: "deleting"},
		{Name: "restart", Group: "a", Member: "a-1"},
		{Name: "suspend"},
	}
	if got := table.Actions(cluster); !slices.Equal(got, want) {
		t.Errorf("the cluster offers %+v", got)
	}
	if got := table.Actions(nil); !slices.Equal(got, []fleet.Action{{Name: "create"}, {Name: "suspend"}}) {
		t.Errorf("the connection offers %+v", got)
	}
}

func TestAFormIsFoundByNameAndLevel(t *testing.T) {
	plain := actions.New(exampleConfig())
	config := exampleConfig()
	config.DiscoveredForm = formNoting("discovered")
	discovering := actions.New(config)
	cluster := &fleet.Detail{}
	for _, tc := range []struct {
		request providers.Request
		want    string
	}{
		{providers.Request{Name: "create"}, "create"},
		{providers.Request{Name: "delete", Cluster: cluster}, "delete"},
		{providers.Request{Name: "scale", Cluster: cluster, Group: "a"}, "scale"},
		{providers.Request{Name: "restart", Cluster: cluster, Group: "a", Member: "a-0"}, "restart"},
		{providers.Request{Name: "delete", Cluster: cluster, Group: "a"}, "discovered"},
		{providers.Request{Name: "suspend", Cluster: cluster}, "discovered"},
	} {
		draft, err := discovering.Form(t.Context(), tc.request, form.New(nil))
		if err != nil || draft.Notes[0].Text != tc.want {
			t.Errorf("%+v gives %v and %v, want %s", tc.request, draft.Notes, err, tc.want)
		}
		_, err = plain.Form(t.Context(), tc.request, form.New(nil))
		if errors.Is(err, apperr.ErrNotFound) != (tc.want == "discovered") {
			t.Errorf("without discovery, %+v gives %v", tc.request, err)
		}
	}
}

type goal struct{ Size any }

// basic notes each call in the job's run.
type basic struct {
	job  providers.Job
	goal goal
}

func (b basic) note(call string) { b.job.Run.Learned[call] = fmt.Sprint(b.goal.Size) }

func (b basic) Send(context.Context, ops.Step) error {
	b.note("send")
	return nil
}

func (b basic) Find(context.Context, ops.Step) (providers.Effect, error) {
	b.note("find")
	return providers.Happened, nil
}

func (b basic) Follow(context.Context) (ops.Progress, error) {
	b.note("follow")
	return ops.Progress{State: ops.StateSucceeded}, nil
}

// full has the optional methods too.
type full struct{ basic }

func (f full) Prepare(context.Context, ops.Step) error {
	f.note("prepare")
	return nil
}

func (f full) Control(context.Context, ops.Control) error {
	f.note("control")
	return nil
}

func executingTable() *actions.Table[actions.Target] {
	config := exampleConfig()
	config.Execute = actions.WithGoal(func(job providers.Job, g goal) basic { return basic{job, g} })
	config.Actions[1].Execute = actions.WithGoal(func(job providers.Job, g goal) full { return full{basic{job, g}} })
	return actions.New(config)
}

func newJob(action, storedGoal string) providers.Job {
	plan := &ops.Plan{Action: fleet.Target{Action: action}.ID(), Proposal: ops.Proposal{Goal: json.RawMessage(storedGoal)}}
	return providers.Job{Plan: plan, Run: &ops.Run{Learned: map[string]string{}}}
}

func TestAJobGoesToItsActionWithItsGoal(t *testing.T) {
	const size = "9007199254740993" // A float64 would lose the last digit.
	table := executingTable()
	for action, calls := range map[string][]string{
		"scale":  {"prepare", "send", "find", "follow", "control"},
		"delete": {"send", "find", "follow"},
	} {
		job := newJob(action, `{"Size":`+size+`}`)
		prepareErr := table.Prepare(t.Context(), job, ops.Step{})
		sendErr := table.Send(t.Context(), job, ops.Step{})
		effect, findErr := table.Find(t.Context(), job, ops.Step{})
		progress, followErr := table.Follow(t.Context(), job)
		err := errors.Join(prepareErr, sendErr, findErr, followErr)
		if err != nil || effect != providers.Happened || progress.State != ops.StateSucceeded {
			t.Errorf("%s: %v, %+v, %v", action, effect, progress, err)
		}
		err = table.Control(t.Context(), job, ops.Cancel)
		if (apperr.CodeOf(err) == apperr.Conflict) == slices.Contains(calls, "control") {
			t.Errorf("cancelling %s gives %v", action, err)
		}
		for _, call := range calls {
			if job.Run.Learned[call] != size {
				t.Errorf("%s: %s got the size %q", action, call, job.Run.Learned[call])
			}
		}
	}
}

func TestAnUnreadablePlanIsNeitherSentNorTakenForDone(t *testing.T) {
	table := executingTable()
	for _, storedGoal := range []string{"", "[1]"} {
		job := newJob("scale", storedGoal)
		progress, _ := providers.ProgressOf(table.Send(t.Context(), job, ops.Step{}))
		if progress.State != ops.StateFailed {
			t.Errorf("sending %q gives %+v", storedGoal, progress)
		}
		if effect, err := table.Find(t.Context(), job, ops.Step{}); effect != providers.CannotTell || err != nil {
			t.Errorf("finding %q gives %v and %v", storedGoal, effect, err)
		}
		if _, err := table.Follow(t.Context(), job); !errors.Is(err, actions.ErrUnreadablePlan) {
			t.Errorf("following %q gives %v", storedGoal, err)
		}
	}
}
