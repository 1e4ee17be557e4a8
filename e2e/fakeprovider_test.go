package e2e

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// fakeProvider is a provider with every type of field and block, whose state a test sets.
type fakeProvider struct {
	sink     providers.Sink
	watching chan struct{}
	progress atomic.Pointer[ops.Progress]
	// isSilent fails forms and panels, and losesAnswers makes the outcome of a step unknowable.
	isSilent, losesAnswers atomic.Bool
	reveals                atomic.Int32
}

func (*fakeProvider) Endpoint() string { return "https://fake.example" }

func (p *fakeProvider) Watch(ctx context.Context, sink providers.Sink) {
	p.sink = sink
	close(p.watching)
	<-ctx.Done()
}

func (*fakeProvider) Actions(cluster *fleet.Detail) []fleet.Action {
	if cluster == nil {
		return []fleet.Action{{
			Name:    "create",
			Title:   "Create a database",
			Help:    "Any engine that the fake offers.",
			Imports: "a file with a name",
		}}
	}
	actions := []fleet.Action{
		{Name: "edit", Title: "Edit", Primary: true},
		{Name: "stop", Title: "Stop", Unavailable: "A backup is running."},
		{Name: "delete", Title: "Delete", Destructive: true},
	}
	for _, group := range cluster.Groups {
		actions = append(actions, fleet.Action{Name: "edit", Title: "Scale", Group: group.Key, Primary: true})
	}
	for _, member := range cluster.Members {
		actions = append(actions, fleet.Action{Name: "restart", Title: "Restart", Group: member.Group, Member: member.Key})
	}
	return actions
}

func (p *fakeProvider) Form(_ context.Context, request providers.Request, f *form.Field) (providers.Draft, error) {
	if p.isSilent.Load() {
		return providers.Draft{}, errors.New("no answer")
	}
	var draft providers.Draft
	switch request.Name {
	case "create":
		addCreateFields(f)
		draft.Preview = everyBlock[:1]
	case "edit":
		addEditFields(f)
	}
	draft.Plan = func(context.Context) (ops.Proposal, error) {
		proposal := ops.Proposal{
			Steps: []ops.Step{{
				Name: "send", Title: "Send it",
				Method: "PUT", Path: "/things",
				Body: providers.JSON(f.Data()), Shown: providers.JSON(f.Masked()),
			}},
			Consequences: []fleet.Consequence{{Severity: fleet.Warning, Text: "One machine is drained and removed."}},
		}
		if request.Name == "delete" {
			proposal.Deletes = request.Cluster.Name
		} else if request.Name == "edit" && !f.Changed() {
			proposal = ops.Proposal{}
		}
		return proposal, nil
	}
	return draft, nil
}

func addCreateFields(f *form.Field) {
	f.Add(form.Field{
		Name: "name", Type: form.Text, Label: "Name", Required: true,
		Pattern: "^[a-z-]+$", PatternHelp: "Use lower-case letters and hyphens.",
	})
	engine := f.Add(form.Field{Name: "engine", Type: form.Choice, Label: "Engine", Required: true, Default: "mysql", Choices: append(
		form.Options("mysql", "redis"), form.Option{Value: "kafka", Label: "kafka", Unavailable: "Not installed."})})
	usualMemory := map[string]int{"mysql": 4, "redis": 16}[engine.Text()]
	f.Add(form.Field{
		Name: "memory", Type: form.Number, Label: "Memory", Unit: "GiB",
		Min: form.Limit(1), Max: form.Limit(64), Default: usualMemory,
	})
	f.Add(form.Field{
		Name: "eviction", Type: form.Text, Label: "Eviction",
		When: form.Is("engine", "redis"), Choices: form.Options("lru", "lfu"),
	})
	f.Add(form.Field{Name: "password", Type: form.Secret, Label: "Password"})
	f.Add(form.Field{Name: "tls", Type: form.Boolean, Label: "Require TLS", Default: true})
	f.Add(form.Field{Name: "disks", Type: form.List, Label: "Disks", Item: &form.Field{Type: form.Group, Label: "Disk", Fields: []*form.Field{
		{Name: "mount", Type: form.Text, Label: "Mount"}, {Name: "size", Type: form.Number, Label: "Size", Unit: "GiB", Default: 20},
	}}})
	f.Add(form.Field{Name: "backup", Type: form.Group, Label: "Backups", Optional: true, Fields: []*form.Field{
		{Name: "schedule", Type: form.Text, Label: "Schedule", Required: true},
		{Name: "keep", Type: form.Number, Label: "Keep", Unit: "days", Default: 7},
	}})
	f.Add(form.Field{Name: "script", Type: form.Text, Label: "Start-up script", Multiline: true, Sensitive: true, Advanced: true})
	f.Add(form.Field{Name: "port", Type: form.Number, Label: "Port", Advanced: true, Section: "Network", Max: form.Limit(65535)})
}

func addEditFields(f *form.Field) {
	f.Add(form.Field{Name: "id", Type: form.Text, Label: "Identifier", ReadOnly: true, Current: "np-1"})
	f.Add(form.Field{Name: "replicas", Type: form.Number, Label: "Replicas", Integer: true, Current: 3})
	f.Add(form.Field{Name: "spot", Type: form.Boolean, Label: "Spot machines", Inherited: false})
	f.Add(form.Field{
		Name: "zones", Type: form.List, Label: "Zones", Current: []string{"c", "a"},
		Item: &form.Field{Type: form.Choice, Choices: form.Options("a", "b", "c")},
	})
	f.Add(form.Field{Name: "labels", Type: form.Map, Label: "Labels", Current: map[string]any{"example.com/tier": "web", "bare": ""}})
	f.Add(form.Field{
		Name: "allowed", Type: form.List, Label: "Allowed addresses", Multiline: true,
		Current: []string{"10.0.0.0/8", "192.0.2.1"},
	})
	const help = "What is left blank comes from the class."
	f.Add(form.Field{Name: "template", Type: form.Group, Label: "Template", Help: help, Fields: []*form.Field{
		{Name: "cpu", Type: form.Number, Label: "CPU", Unit: "cores", Inherited: 2},
		{Name: "class", Type: form.Choice, Label: "Storage class", Inherited: "fast", Choices: form.Options("fast", "cheap")},
		{Name: "motd", Type: form.Text, Label: "Greeting", Multiline: true, Current: "\n  hello\nworld\n"},
		{Name: "raw", Type: form.JSON, Label: "Other settings", Advanced: true, Current: map[string]any{"a": []any{1.0}}},
	}})
}

func (*fakeProvider) Import(_ context.Context, _ providers.Request, file []byte) (form.Values, []string, error) {
	return form.Values{"name": string(file)}, []string{"The rest was left aside."}, nil
}

func (p *fakeProvider) Send(context.Context, providers.Job, ops.Step) error {
	if p.losesAnswers.Load() {
		return errors.New("the answer was lost")
	}
	return nil
}

func (*fakeProvider) Find(context.Context, providers.Job, ops.Step) (providers.Effect, error) {
	return providers.CannotTell, nil
}

func (p *fakeProvider) Follow(context.Context, providers.Job) (ops.Progress, error) {
	if progress := p.progress.Load(); progress != nil {
		return *progress, nil
	}
	return ops.Progress{State: ops.StateSucceeded}, nil
}

func (p *fakeProvider) Control(_ context.Context, _ providers.Job, control ops.Control) error {
	p.progress.Store(map[ops.Control]*ops.Progress{
		ops.Pause:  {State: ops.StateRunning, Message: "Paused.", Controls: []ops.Control{ops.Resume}},
		ops.Resume: {State: ops.StateRunning, Message: "Going on.", Controls: []ops.Control{ops.Cancel}},
		ops.Cancel: {State: ops.StateCancelled, Message: "Stopped upstream."},
	}[control])
	return nil
}

func (*fakeProvider) Panels(cluster *fleet.Detail) []display.PanelRef {
	if cluster == nil {
		return nil
	}
	return []display.PanelRef{{Name: "all", Title: "Everything"}, {Name: "secret", Title: "Credentials", Secret: true}}
}

func (p *fakeProvider) Panel(_ context.Context, request providers.Request) (display.Panel, error) {
	if p.isSilent.Load() {
		return display.Panel{}, errors.New("no answer")
	}
	if request.Name == "secret" {
		p.reveals.Add(1)
		return display.Panel{Blocks: []display.Block{{File: &display.File{Name: "kubeconfig", Content: "token: hunter2\n"}}}}, nil
	}
	backups := display.Block{Title: "Backups", Table: &display.Table{Columns: []string{"Name", "State", "Taken"}, Rows: []display.Row{{
		Cells: []display.Cell{{Text: "<b>nightly</b>"}, {Text: "Done", Health: fleet.Healthy}, {Time: time.Now().Add(-5 * time.Hour)}},
		Links: []display.Link{{Title: "Restore", Action: "edit", Values: map[string]any{"replicas": 9}}},
	}}}}
	return display.Panel{Blocks: append([]display.Block{backups}, everyBlock...)}, nil
}

var everyBlock = []display.Block{
	{Title: "Placement", Placement: &display.Placement{
		Zones: []display.Zone{
			{Name: "zone-a", Replicas: []display.Replicas{{Group: "primary", Count: 2, Pinned: true}}, IfLost: "1 of 3 would be left."},
			{Name: "Scheduler decides", Undecided: true, Replicas: []display.Replicas{{Group: "replica", Count: 1}}},
		},
		Totals: []display.Total{{Name: "CPU", Before: "4 cores", After: "6 cores"}, {Name: "Storage", After: "60 GiB"}},
	}},
	{Title: "Endpoints", Text: "Reach it from inside the network.", Facts: []fleet.Fact{
		{Name: "Address", Value: "db.internal:3306", Copy: true},
		{Name: "TLS", Value: "required"},
	}},
	{Title: "Use", Meters: []fleet.Meter{
		{Name: "Disk", Used: 93, Limit: 100, Unit: "GiB"},
		{Name: "CPU", Used: 1.5, Limit: 4, Unit: "cores"},
		{Name: "Connections", Used: 12},
	}},
	{Title: "Objects", Tree: []display.TreeItem{{
		Title: "Cluster", Health: fleet.Degraded,
		Children: []display.TreeItem{{Title: "Machine", Health: fleet.Failed, Message: "It does not answer."}},
	}}},
	{Title: "Log", Log: "12:00:01 ready\n12:00:02 <script>alert(1)</script>"},
	{Title: "Events", Table: &display.Table{Empty: "No events."}},
}
