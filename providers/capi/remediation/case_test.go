package remediation

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"example.com/watchbill/providers/capi/objects"
)

func TestSignalsAboutAMachineAreWeighedTogether(t *testing.T) {
	const (
		ready     = `{type: NodeReady, status: "True"}, {type: NodeHealthy, status: "True"}`
		notReady  = `{type: NodeReady, status: "False", lastTransitionTime: "2026-01-01T11:00:00Z"}`
		flagged   = `, {type: HealthCheckSucceeded, status: "False"}`
		request   = `{name: m, ownerReferences: [{uid: m1}]}`
		readyRule = `{type: Ready, status: "False", timeoutSeconds: 300}`
		otherRule = `{type: KernelDeadlock, status: "True"}`
	)
	// want is "none" for no fault, "offered" for one that may be approved, or else part of its hold.
	for _, tc := range []struct{ name, conditions, request, rule, annotations, want, upkeepTask string }{
		{name: "a healthy machine has no verdict", conditions: ready, want: "none"},
		{name: "a confirmed failure", conditions: notReady + flagged, request: request, want: "offered"},
		{name: "within its timeout", conditions: strings.Replace(notReady, "11:00", "11:58", 1), want: "none"},
		{name: "overdue but passed by", conditions: notReady, want: "yet to confirm"},
		{name: "failed, its request deleted", conditions: notReady + flagged, want: "yet to confirm", upkeepTask: "raise"},
		{name: "recovered without a request", conditions: ready + flagged, want: "none", upkeepTask: "clear"},
		{name: "recovered since the last pass", conditions: ready + flagged, request: request, want: "none"},
		{name: "a request outlived the verdict", conditions: ready, request: request, want: "none", upkeepTask: "request"},
		{name: "failed again under a stale request", conditions: notReady, request: request, want: "yet to confirm", upkeepTask: "request"},
		{
			name: "the request of an earlier machine", conditions: notReady + flagged,
			request: strings.Replace(request, "m1", "m0", 1), want: "yet to confirm", upkeepTask: "raise",
		},
		{
			name:       "pressure that the check ignores",
			conditions: `{type: NodeReady, status: "True"}, {type: NodeHealthy, status: "False", message: "* Node.DiskPressure: full"}` + flagged,
			want:       "none", upkeepTask: "clear",
		},
		{name: "a condition that only the node shows", conditions: ready + flagged, request: request, rule: otherRule, want: "offered"},
		{
			name: "the same, on upkeep's own request", conditions: ready + flagged,
			request: strings.Replace(request, "{", "{annotations: {"+annotationClearing+": x}, ", 1),
			rule:    otherRule, want: "none", upkeepTask: "request",
		},
		{
			name: "a node that cannot be seen", conditions: `{type: NodeReady, status: Unknown, reason: ConnectionDown}` + flagged,
			request: request, want: "none",
		},
		{
			name: "left out of repairs", conditions: notReady + flagged, request: request,
			annotations: objects.AnnotationSkipRemediation + ": x", want: "none",
		},
		{
			name: "asked for while healthy", conditions: ready + flagged, request: request,
			annotations: objects.AnnotationRemediate + ": x", want: "offered",
		},
		{name: "a release without NodeReady", conditions: `{type: NodeHealthy, status: "False"}` + flagged, request: request, want: "offered"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			cs := &clusterState{
				Snapshot: &objects.Snapshot{Cluster: &objects.Cluster{}},
				checked:  map[*healthCheck][]*objects.Machine{},
				now:      time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC),
			}
			read := func(text string, into any) {
				if err := yaml.Unmarshal([]byte(text), into); err != nil {
					t.Fatal(err)
				}
			}
			read(`[{metadata: {name: m, uid: m1, annotations: {`+tc.annotations+`}, ownerReferences: [{controller: true}]},
				status: {nodeRef: {name: m}, conditions: [`+tc.conditions+`]}}]`, &cs.Machines)
			read(`[{spec: {checks: {unhealthyNodeConditions: [`+cmp.Or(tc.rule, readyRule)+`]},
				remediation: {templateRef: {apiVersion: watchbill.example.com/v1alpha1, kind: RepairRequestTemplate}}},
				status: {conditions: [{type: RemediationAllowed, status: "True"}]}}]`, &cs.checks)
			read(`[{metadata: `+cmp.Or(tc.request, "{}")+`}]`, &cs.requests)

			c, got := cs.caseOf(&cs.Machines[0]), "none"
			if fault, failing := c.fault(); failing {
				got = cmp.Or(fault.Hold, "offered")
			}
			if refusal := c.refusal(false); !strings.Contains(got, tc.want) || (refusal == "") != (tc.want == "offered") {
				t.Errorf("the fault is %q and the refusal %q, want %q", got, refusal, tc.want)
			}
			var upkeepTasks []string
			for _, due := range cs.upkeepTasks() {
				kind, _, _ := strings.Cut(due.key, "/")
				upkeepTasks = append(upkeepTasks, kind)
			}
			if got := strings.Join(upkeepTasks, ","); got != tc.upkeepTask {
				t.Errorf("the tasks are %q, want %q", got, tc.upkeepTask)
			}
		})
	}
}
