package capi

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/testkit/classserver"
	"example.com/watchbill/internal/testkit/formpage"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/schema"
	pt "example.com/watchbill/providers/providertest"
)

// variablesTrial takes variables through the adapter, to a server that shows what it was asked for.
type variablesTrial struct {
	*classserver.Server
	conn     *pt.Conn
	t        rapid.TB
	all      *schema.Schema
	provider providers.Provider
}

func newVariablesTrial(t *testing.T) *variablesTrial {
	server := classserver.Start(t, pt.Team)
	rules := []fleet.Rule{{Connection: pt.Connection, Namespace: pt.Team}}
	conn := pt.Open(t, pt.Setup{
		Definition: Definition,
		Settings:   map[string]any{"kubeconfig": server.Kubeconfig},
		Teams:      fleet.Teams{{Name: pt.Team, Owns: rules, Creates: rules}},
	})
	return &variablesTrial{Server: server, conn: conn, t: t, provider: conn.Provider}
}

func (v *variablesTrial) define(definitions []any) {
	v.Define(definitions)
	v.all = schemaOfAll(definitions)
}

func (v *variablesTrial) request(action string) providers.Request {
	if action == "create" {
		return v.conn.Request(pt.Ask{Name: action})
	}
	return v.conn.Request(pt.Ask{Name: action, Cluster: classserver.Cluster})
}

func (v *variablesTrial) fill(request providers.Request, values form.Values) (*form.Field, providers.Draft) {
	v.t.Helper()
	f, draft, err := providers.Fill(context.Background(), v.provider, request, values)
	if err != nil {
		v.t.Fatalf("the form: %v", err)
	}
	return f, draft
}

// throughPage shows the values on a page, and returns what that posts once it has been rebuilt.
func (v *variablesTrial) throughPage(request providers.Request, values form.Values) form.Values {
	v.t.Helper()
	for range 2 {
		f, _ := v.fill(request, values)
		values = sent(must(formpage.Posted(f)))
	}
	return values
}

func sent(inputs url.Values) form.Values {
	form.DropUntouched(inputs, inputs.Get(form.AsCurrent))
	return must(form.Decode(inputs))
}

// plan plans the values, checks the plan as the runner would, and returns it with its values as they are stored.
func (v *variablesTrial) plan(request providers.Request, values form.Values) (ops.Proposal, form.Values) {
	v.t.Helper()
	f, draft := v.fill(request, values)
	proposal, err := providers.Propose(context.Background(), f, draft)
	if err != nil {
		v.t.Fatalf("the plan: %v %q", err, pt.Problems(err))
	}
	stored := throughJSON(f.Edits())
	if err := providers.Verify(context.Background(), v.provider, request, throughJSON(stored), proposal); err != nil {
		v.t.Fatalf("planned again from %s: %v", providers.JSON(stored), err)
	}
	return proposal, stored
}

func throughJSON(values form.Values) form.Values {
	return form.Plain(providers.JSON(values)).(form.Values)
}

func (v *variablesTrial) wantWritten(after string, variables, overrides document) {
	v.t.Helper()
	gotVariables, gotOverrides, err := v.Written()
	got, want := providers.JSON([]any{gotVariables, gotOverrides}), providers.JSON([]any{variables, overrides})
	if err != nil || string(got) != string(want) {
		v.t.Fatalf("after %s (%v):\n got %s\nwant %s", after, err, got, want)
	}
}

// wantKept plans the values directly, from a page, and from a page that was opened with the plan's values.
func (v *variablesTrial) wantKept(action string, values form.Values, variables, overrides document) {
	v.t.Helper()
	v.provider = must(v.conn.Setup.Provider()) // hundreds of trials would wait for one connection's rate limit
	request := v.request(action)
	v.plan(request, throughJSON(values))
	v.wantWritten(action+" through the API", variables, overrides)
	_, stored := v.plan(request, v.throughPage(request, throughJSON(values)))
	v.wantWritten(action+" on a page", variables, overrides)
	v.plan(request, v.throughPage(request, stored))
	v.wantWritten(action+" from the plan's values", variables, overrides)
}

func asList(variables document) (list []any) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, document{"name": name, "value": variables[name]})
	}
	return list
}

func (v *variablesTrial) wantCreated(variables, overrides document) {
	v.t.Helper()
	file := must(kube.ToYAML(v.Manifest("new", asList(variables), asList(overrides))))
	values, notes, err := v.provider.(*provider).Import(context.Background(), v.request("create"), []byte(file))
	if err != nil || len(notes) > 0 {
		v.t.Fatalf("importing %s: %v %q", file, err, notes)
	}
	v.wantKept("create", values, variables, overrides)
}

// wantChanged takes a cluster's variables and its group's overrides from one value to another.
func (v *variablesTrial) wantChanged(from, to document) {
	v.t.Helper()
	v.Store(asList(from), asList(from))
	request := v.request("edit")
	untouched, _ := v.plan(request, v.throughPage(request, nil))
	if !untouched.IsEmpty() {
		v.t.Fatalf("an untouched page changes %+v", untouched.Changes)
	}
	spelt := replacing(v.all, to).(document)
	overrides := maps.Clone(spelt)
	maps.DeleteFunc(overrides, func(_ string, value any) bool { return value == nil })
	group := document{"name": classserver.Group, "variables": document{"overrides": asList(overrides)}}
	v.wantKept("edit", form.Values{"variables": spelt, "machineDeployments": []any{group}}, to, to)
}

func TestVariablesStayExactlyAsGiven(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes over a thousand plans")
	}
	v := newVariablesTrial(t)
	rapid.Check(t, func(t *rapid.T) {
		v.t = t
		v.define(drawDefinitions(t))
		first, second := drawObject(t, v.all), drawObject(t, v.all)
		v.wantCreated(first, second)
		v.wantChanged(first, second)
	})
}

const oakVariables = `
- {name: loginKey, schema: {openAPIV3Schema: {type: string, default: shared}}}
- {name: servers, schema: {openAPIV3Schema: {type: array, items: {type: string}, default: [192.0.2.1]}}}
- {name: count, schema: {openAPIV3Schema: {type: integer}}}
- {name: password, schema: {openAPIV3Schema: {type: string, format: password}}}
- name: strictness
  schema: {openAPIV3Schema: {type: string, allOf: [{enum: [low, medium, high, none]}, {enum: [low, medium, high]}]}}
- name: metrics
  schema: {openAPIV3Schema: {type: object, properties: {method: {type: string, default: chart}}}}
- name: mirrors
  schema:
    openAPIV3Schema:
      type: array
      items: {type: object, properties: {host: {type: string}, paths: {type: array, items: {type: string}}}}
`

func oakTrial(t *testing.T, stored string) *variablesTrial {
	v := newVariablesTrial(t)
	v.define(*fromYAML[[]any](t, oakVariables))
	v.Store(asList(*fromYAML[document](t, stored)), nil)
	return v
}

func given(t *testing.T, variables string) form.Values {
	return form.Values{"variables": *fromYAML[document](t, variables)}
}

func TestEditsOfVariablesAndHowThePlanShowsThem(t *testing.T) {
	for _, c := range []struct{ stored, given, want, before, after string }{
		{`{}`, `{metrics: {}}`, `{metrics: {}}`, ``, `{}`},
		{`{metrics: {}}`, `{metrics: null}`, `{}`, `{}`, ``},
		{`{metrics: {method: chart}}`, `{metrics: null}`, `{}`, `Method: chart`, ``},
		{`{metrics: {method: chart}}`, `{metrics: {method: null}}`, `{metrics: {}}`, `chart`, ``},
		{`{loginKey: mine}`, `{loginKey: ""}`, `{loginKey: ""}`, `mine`, `""`},
		{`{loginKey: ""}`, `{loginKey: null}`, `{}`, `""`, ``},
		{`{loginKey: "a\nb"}`, `{loginKey: "a\nb\n"}`, `{loginKey: "a\nb\n"}`, "a\nb", "\"a\nb\n\""},
		{`{}`, `{servers: []}`, `{servers: []}`, ``, `[]`},
		{`{servers: [a]}`, `{"servers[]": [{op: remove, key: a}]}`, `{servers: []}`, `a`, `[]`},
		{`{servers: [" "]}`, `{"servers[]": [{op: add, value: ""}]}`, `{servers: [" ", ""]}`, `" "`, `" ", ""`},
		{`{}`, `{strictness: high}`, `{strictness: high}`, ``, `high`},
	} {
		v := oakTrial(t, c.stored)
		proposal, _ := v.plan(v.request("variables"), given(t, c.given))
		v.wantWritten(c.given, *fromYAML[document](t, c.want), document{})
		if len(proposal.Changes) != 1 || proposal.Changes[0].Before != c.before || proposal.Changes[0].After != c.after {
			t.Errorf("%s over %s is shown as %+v", c.given, c.stored, proposal.Changes)
		}
	}
}

func TestAnEmptyValueThatAVariableCannotHoldIsRefused(t *testing.T) {
	v := oakTrial(t, `{count: 1, servers: [a]}`)
	for variables, path := range map[string]string{
		`{count: ""}`:         "/variables/count",
		`{strictness: ""}`:    "/variables/strictness",
		`{servers: ""}`:       "/variables/servers",
		`{metrics: {in: {}}}`: "/variables/metrics",
		`{metricks: {}}`:      "/variables",
	} {
		f, _ := v.fill(v.request("variables"), given(t, variables))
		if problems := f.Problems(); len(problems) != 1 || problems[0].Path != path {
			t.Errorf("%s gives %v", variables, problems)
		}
	}
}

func TestATextUnderAllOfIsAChoice(t *testing.T) {
	v := oakTrial(t, `{}`)
	f, _ := v.fill(v.request("variables"), nil)
	field := f.Get("variables/strictness")
	if field.Type != form.Choice || !slices.Equal(field.Choices, form.Options("low", "medium", "high")) {
		t.Errorf("it is a %s of %v", field.Type, field.Choices)
	}
}

func TestAnEmptyVariableNeedsApproval(t *testing.T) {
	v := oakTrial(t, `{}`)
	for variables, isHarmless := range map[string]bool{`{}`: true, `{metrics: {}}`: false, `{servers: []}`: false, `{loginKey: ""}`: false} {
		values := given(t, variables)
		values["name"], values["version"] = "new", "v1.33.0"
		if proposal, _ := v.plan(v.request("create"), values); proposal.Harmless != isHarmless {
			t.Errorf("with %s, harmless is %v", variables, proposal.Harmless)
		}
	}
}

func TestABlankPasswordKeepsTheStoredOne(t *testing.T) {
	v := oakTrial(t, `{password: stored}`)
	v.plan(v.request("variables"), given(t, `{password: "", count: 1}`))
	v.wantWritten("a blank password", document{"password": "stored", "count": 1}, document{})
}

func TestAnImportNamesAnEmptyVariableThatTheClassLacks(t *testing.T) {
	v := oakTrial(t, `{}`)
	file := providers.JSON(v.Manifest("new", asList(document{"logging": document{}}), nil))
	_, notes, err := v.provider.(*provider).Import(t.Context(), v.request("create"), file)
	if err != nil || len(notes) != 1 || !strings.Contains(notes[0], "variables.logging") {
		t.Errorf("got %q, %v", notes, err)
	}
}

// The first release stored these values for: unset metrics and servers, add a mirror, choose "high".
func TestAPlanOfTheFirstReleaseIsCheckedAsItWasMade(t *testing.T) {
	v := oakTrial(t, `{metrics: {method: chart}, servers: [a]}`)
	values := given(t, `{
		metrics: {method: null}, strictness: '"high"',
		"servers[]": [{op: remove, key: a}], "mirrors[]": [{op: add, value: {host: a, paths: []}}]}`)
	request := v.request("variables")
	earlier := request
	earlier.Inexact = true
	f, draft := v.fill(earlier, jsondoc.Clone(values))
	approved := must(providers.Propose(t.Context(), f, draft))

	if err := providers.Verify(t.Context(), v.provider, request, values, approved); err != nil {
		t.Error(err)
	}
	v.wantWritten("the check", *fromYAML[document](t, `{strictness: high, mirrors: [{host: a}]}`), document{})
}
