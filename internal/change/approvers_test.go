package change_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/watchbill/internal/change"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
)

var (
	protection = fleet.PolicyRule{Name: "No deletes", Protect: true}
	fourEyes   = fleet.PolicyRule{Name: "Four eyes", Approvals: 2}
)

// operatorToken adds an operator's account of a kind that is no person.
func (w *world) operatorToken(kind fleet.PersonKind) fleet.Caller {
	return w.addAccount(fleet.Caller{Actor: fleet.Actor{ID: string(kind), Name: string(kind)}, Scope: fleet.Everything}, kind, "")
}

func (w *world) approve(caller fleet.Caller, op fleet.Operation) error {
	_, err := w.Decide(w.t.Context(), caller, change.Ref{ID: op.ID}, true, "")
	return err
}

// logOf is the audit log that a caller sees for an action, as text.
func (w *world) logOf(caller fleet.Caller, action string) string {
	var lines []string
	for _, entry := range must(w.store.AuditLog(w.t.Context(), caller.Scope, fleet.AuditFilter{Action: action})).Items {
		lines = append(lines, fmt.Sprintf("%s: %s %s", entry.Actor.Name, entry.Summary, entry.Detail))
	}
	return strings.Join(lines, "\n")
}

func TestATokenOfNoPersonTightensAloneButLoosensOnlyWithOne(t *testing.T) {
	for _, kind := range []fleet.PersonKind{fleet.PersonService, fleet.PersonFolder} {
		w := newWorld(t)
		token := w.operatorToken(kind)
		for _, team := range []string{"red", ""} {
			w.awaitEnd(w.ask(token, own(fleet.EditPolicy, team), rules(protection)), fleet.StateSucceeded)
			op := w.ask(token, own(fleet.EditPolicy, team), rules())
			if op.State != fleet.StatePendingApproval {
				t.Fatalf("a %s token's loosening is %s", kind, op.State)
			}
			wantCode(t, w.approve(w.operatorToken(fleet.PersonFolder), op), fleet.Forbidden)
			wantCode(t, w.approve(operator, op), "")
			w.awaitEnd(op, fleet.StateSucceeded)
		}
	}
}

func TestATokenOfNoPersonHasNoOtherWayRoundARule(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	service, folder := w.operatorToken(fleet.PersonService), w.operatorToken(fleet.PersonFolder)
	wantCode(t, w.mirror.Move(ctx, service, shopID, "blue"), fleet.Forbidden)
	handover := form.Values{"name": "owner"}
	if plan := w.plan(folder, action("label", ""), handover); plan.Approvals != 1 {
		t.Error("a label that hands the cluster over:", plan.Why)
	}
	wantCode(t, w.approve(folder, w.ask(service, action("label", ""), handover)), fleet.Forbidden)

	freeze := fleet.Calendar{Freezes: []fleet.Freeze{{From: "2020-01-01 00:00", Until: "2099-01-01 00:00"}}}
	w.setPolicy("red", fleet.PolicyRule{Name: "Sale", Calendar: freeze})
	wantRefusal(t, w.mirror.Move(ctx, folder, shopID, "blue"), fleet.Forbidden, "out of the rule “Sale”")
	held := w.await(w.ask(folder, action("scale", "web"), shrink), "is held", isHeld)
	for _, token := range []fleet.Caller{service, folder} {
		_, err := w.Override(ctx, token, change.Ref{ID: held.ID}, "Now.")
		wantCode(t, err, fleet.Forbidden)
	}

	wantCode(t, w.StopWrites(ctx, service, true, "An alarm.", ""), "")
	wantCode(t, w.StopWrites(ctx, service, false, "", ""), fleet.Forbidden)
	wantCode(t, w.StopWrites(ctx, folder, false, "", ""), "") // as after a restore
}

func TestOnePersonIsOneApprover(t *testing.T) {
	w := newWorld(t)
	folder := w.operatorToken(fleet.PersonFolder)
	twin := w.addAccount(person("twin", "red", fleet.RoleAdmin), fleet.PersonSignOn, "ADMIN")
	wantCode(t, w.approve(folder, w.ask(member, action("delete", ""), nil)), "")

	w.setPolicy("red", fleet.PolicyRule{Name: "One more", Approvals: 1})
	wantCode(t, w.approve(folder, w.ask(operator, action("scale", "web"), shrink)), fleet.Forbidden)
	wantCode(t, w.approve(twin, w.ask(admin, action("scale", "web"), shrink)), fleet.Forbidden)
	byFolder := w.ask(folder, action("scale", "web"), shrink)
	limited := operator
	limited.Scope = operator.Within(fleet.Limit{Team: "red"})
	wantCode(t, w.approve(limited, byFolder), fleet.Forbidden)
	wantCode(t, w.approve(admin, byFolder), "")
	w.awaitEnd(byFolder, fleet.StateSucceeded)

	w.setPolicy("", fourEyes)
	op := w.ask(member, action("scale", "batch"), shrink)
	wantCode(t, w.approve(folder, op), fleet.Forbidden)
	wantCode(t, w.approve(admin, op), "")
	wantCode(t, w.approve(folder, op), fleet.Forbidden)
	wantCode(t, w.approve(twin, op), fleet.Conflict)
	wantText(t, w.logOf(admin, "operation.approve"), "admin: Gave approval 1 of 2, so the request still waits")
	wantCode(t, w.approve(deputy, op), "")
	w.awaitEnd(op, fleet.StateSucceeded)
}

func TestARuleThatNobodyCouldMeetIsRefused(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.operatorToken(fleet.PersonFolder)
	w.operatorToken(fleet.PersonService)
	filled, _, err := w.Plan(ctx, outsider, own(fleet.EditPolicy, "blue"), rules(protection, fourEyes))
	wantCode(t, err, fleet.Invalid)
	wantText(t, filled.Root.Get("rules/1/approvals").Error, "blue has only 2 active admins")

	_, _, err = w.Plan(ctx, operator, own(fleet.EditPolicy, ""), rules(fleet.PolicyRule{Name: "Many", Approvals: 3}))
	wantCode(t, err, fleet.Invalid)
	warned := w.plan(operator, own(fleet.EditPolicy, ""), rules(fourEyes))
	wantText(t, fmt.Sprint(warned.Consequences), "blue has only 2 active admins")

	plan := w.plan(admin, own(fleet.EditPolicy, "red"), rules(fourEyes))
	w.rights.Store(deputy.ID, fleet.Scope{})
	op := must(w.Submit(ctx, admin, change.Submission{Plan: plan.ID}))
	wantText(t, w.awaitEnd(op, fleet.StateOutdated).Progress.Message, "red has only 2 active admins")
}

func TestAnOperatorRescuesATeamThatLostItsApprovers(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.setPolicy("red", fourEyes)
	w.rights.Store(deputy.ID, fleet.Scope{})
	w.setPolicy("red", fourEyes, protection)
	wantText(t, w.plan(admin, action("scale", "web"), shrink).Why, "only 1 other admin could approve")
	for _, caller := range []fleet.Caller{admin, w.operatorToken(fleet.PersonFolder)} {
		_, _, err := w.Plan(ctx, caller, own(fleet.EditPolicy, "red"), rules())
		wantRefusal(t, err, fleet.Conflict, "An operator who signs in")
	}

	tooEarly := w.ask(operator, own(fleet.EditPolicy, "red"), rules())
	w.rights.Store(deputy.ID, deputy.Scope)
	wantCode(t, w.approve(admin, tooEarly), "")
	wantText(t, w.awaitEnd(tooEarly, fleet.StateOutdated).Progress.Message, "now needs 2 approvals")

	w.rights.Store(deputy.ID, fleet.Scope{})
	op := w.ask(operator, own(fleet.EditPolicy, "red"), rules())
	wantCode(t, w.approve(admin, op), "")
	w.awaitEnd(op, fleet.StateSucceeded)
	wantText(t, w.logOf(member, "policy.recover"), "operator: Loosened “Four eyes” with 1 of the 2 approvals")
}

func TestAnOutdatedPolicyPlanSaysWhoChangedWhat(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	gate := fleet.PolicyRule{Name: "Gate", Approvals: 1}
	w.setPolicy("red", gate)
	plan, request := w.plan(admin, own(fleet.EditPolicy, "red"), rules()), w.ask(admin, own(fleet.EditPolicy, "red"), rules())
	w.awaitEnd(w.ask(deputy, own(fleet.EditPolicy, "red"), rules(gate, protection)), fleet.StateSucceeded)

	const news = "since this was planned. deputy added “No deletes”. It has"
	_, err := w.Submit(ctx, admin, change.Submission{Plan: plan.ID})
	wantRefusal(t, err, fleet.Conflict, news)
	wantText(t, must(w.Operation(ctx, admin.Scope, request.ID)).Blocked, news)
	wantRefusal(t, w.approve(operator, request), fleet.Conflict, news)
	removal := w.plan(admin, own(fleet.EditPolicy, "red"), rules(gate))
	wantText(t, removal.Consequences[0].Text, "“No deletes”", "deputy added it on")
	if policy := must(w.Policies(ctx, viewer.Scope))[1]; policy.By != deputy.Actor || policy.At.IsZero() {
		t.Errorf("the policy was set by %v at %v", policy.By, policy.At)
	}
}

func TestATeamsLogHasWhatOperatorsDoToItAndNothingOfOthers(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	both := fleet.PolicyRule{Name: "Both", Teams: []string{"blue", "red"}, Protect: true}
	w.setPolicy("", protection, both, fleet.PolicyRule{Name: "Theirs", Teams: []string{"blue"}, Protect: true})
	wantCode(t, w.mirror.Move(ctx, operator, shopID, "blue"), "")
	wantCode(t, w.StopWrites(ctx, operator, true, "A drill.", ""), "")

	log := w.logOf(viewer, "")
	wantText(t, log, "added “No deletes” and added “Both”.", "Moved shop out of red.",
		"Stopped every write to providers: A drill.")
	if strings.Contains(log, "blue") || strings.Contains(log, "Theirs") {
		t.Error("red is told of blue:", log)
	}
	wantText(t, w.logOf(outsider, ""), "“Theirs”", "Moved shop into blue.")
}
