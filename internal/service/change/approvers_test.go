package change_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/accounts"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/internal/service/change"
)

var (
	protection = policies.Rule{Name: "No deletes", Protect: true}
	fourEyes   = policies.Rule{Name: "Four eyes", Approvals: 2}
)

// operatorToken adds an operator's account of a kind that is no person.
func (w *world) operatorToken(kind accounts.PersonKind) auth.Caller {
	return w.addAccount(auth.Caller{Actor: auth.Actor{ID: string(kind), Name: string(kind)}, Scope: auth.Everything}, kind, "")
}

func (w *world) approve(caller auth.Caller, op ops.Operation) error {
	_, err := w.Decide(w.t.Context(), caller, change.Ref{ID: op.ID}, true, "")
	return err
}

// logOf is the audit log that a caller sees for an action, as text.
func (w *world) logOf(caller auth.Caller, action string) string {
	var lines []string
	for _, entry := range must(w.store.AuditLog(w.t.Context(), caller.Scope, filters.Audit{Action: action})).Items {
		lines = append(lines, fmt.Sprintf("%s: %s %s", entry.Actor.Name, entry.Summary, entry.Detail))
	}
	return strings.Join(lines, "\n")
}

func TestATokenOfNoPersonTightensAloneButLoosensOnlyWithOne(t *testing.T) {
	for _, kind := range []accounts.PersonKind{accounts.PersonService, accounts.PersonFolder} {
		w := newWorld(t)
		token := w.operatorToken(kind)
		for _, team := range []string{"red", ""} {
			w.awaitEnd(w.ask(token, own(ops.EditPolicy, team), rules(protection)), ops.StateSucceeded)
			op := w.ask(token, own(ops.EditPolicy, team), rules())
			if op.State != ops.StatePendingApproval {
				t.Fatalf("a %s token's loosening is %s", kind, op.State)
			}
			wantCode(t, w.approve(w.operatorToken(accounts.PersonFolder), op), apperr.Forbidden)
			wantCode(t, w.approve(operator, op), "")
			w.awaitEnd(op, ops.StateSucceeded)
		}
	}
}

func TestATokenOfNoPersonHasNoOtherWayRoundARule(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	service, folder := w.operatorToken(accounts.PersonService), w.operatorToken(accounts.PersonFolder)
	wantCode(t, w.mirror.Move(ctx, service, shopID, "blue"), apperr.Forbidden)
	handover := form.Values{"name": "owner"}
	if plan := w.plan(folder, action("label", ""), handover); plan.Approvals != 1 {
		t.Error("a label that hands the cluster over:", plan.Why)
	}
	wantCode(t, w.approve(folder, w.ask(service, action("label", ""), handover)), apperr.Forbidden)

	freeze := policies.Calendar{Freezes: []policies.Freeze{{From: "2020-01-01 00:00", Until: "2099-01-01 00:00"}}}
	w.setPolicy("red", policies.Rule{Name: "Sale", Calendar: freeze})
	wantRefusal(t, w.mirror.Move(ctx, folder, shopID, "blue"), apperr.Forbidden, "out of the rule “Sale”")
	held := w.await(w.ask(folder, action("scale", "web"), shrink), "is held", isHeld)
	for _, token := range []auth.Caller{service, folder} {
		_, err := w.Override(ctx, token, change.Ref{ID: held.ID}, "Now.")
		wantCode(t, err, apperr.Forbidden)
	}

	wantCode(t, w.StopWrites(ctx, service, true, "An alarm.", ""), "")
	wantCode(t, w.StopWrites(ctx, service, false, "", ""), apperr.Forbidden)
	wantCode(t, w.StopWrites(ctx, folder, false, "", ""), "") // as after a restore
}

func TestOnePersonIsOneApprover(t *testing.T) {
	w := newWorld(t)
	folder := w.operatorToken(accounts.PersonFolder)
	twin := w.addAccount(person("twin", "red", auth.RoleAdmin), accounts.PersonSignOn, "ADMIN")
	wantCode(t, w.approve(folder, w.ask(member, action("delete", ""), nil)), "")

	w.setPolicy("red", policies.Rule{Name: "One more", Approvals: 1})
	wantCode(t, w.approve(folder, w.ask(operator, action("scale", "web"), shrink)), apperr.Forbidden)
	wantCode(t, w.approve(twin, w.ask(admin, action("scale", "web"), shrink)), apperr.Forbidden)
	byFolder := w.ask(folder, action("scale", "web"), shrink)
	limited := operator
	limited.Scope = operator.Within(auth.Limit{Team: "red"})
	wantCode(t, w.approve(limited, byFolder), apperr.Forbidden)
	wantCode(t, w.approve(admin, byFolder), "")
	w.awaitEnd(byFolder, ops.StateSucceeded)

	w.setPolicy("", fourEyes)
	op := w.ask(member, action("scale", "batch"), shrink)
	wantCode(t, w.approve(folder, op), apperr.Forbidden)
	wantCode(t, w.approve(admin, op), "")
	wantCode(t, w.approve(folder, op), apperr.Forbidden)
	wantCode(t, w.approve(twin, op), apperr.Conflict)
	wantText(t, w.logOf(admin, "operation.approve"), "admin: Gave approval 1 of 2, so the request still waits")
	wantCode(t, w.approve(deputy, op), "")
	w.awaitEnd(op, ops.StateSucceeded)
}

func TestARuleThatNobodyCouldMeetIsRefused(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.operatorToken(accounts.PersonFolder)
	w.operatorToken(accounts.PersonService)
	filled, _, err := w.Plan(ctx, outsider, own(ops.EditPolicy, "blue"), rules(protection, fourEyes))
	wantCode(t, err, apperr.Invalid)
	wantText(t, filled.Root.Get("rules/1/approvals").Error, "blue has only 2 active admins")

	_, _, err = w.Plan(ctx, operator, own(ops.EditPolicy, ""), rules(policies.Rule{Name: "Many", Approvals: 3}))
	wantCode(t, err, apperr.Invalid)
	warned := w.plan(operator, own(ops.EditPolicy, ""), rules(fourEyes))
	wantText(t, fmt.Sprint(warned.Consequences), "blue has only 2 active admins")

	plan := w.plan(admin, own(ops.EditPolicy, "red"), rules(fourEyes))
	w.rights.Store(deputy.ID, auth.Scope{})
	op := must(w.Submit(ctx, admin, change.Submission{Plan: plan.ID}))
	wantText(t, w.awaitEnd(op, ops.StateOutdated).Progress.Message, "red has only 2 active admins")
}

func TestAnOperatorRescuesATeamThatLostItsApprovers(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.setPolicy("red", fourEyes)
	w.rights.Store(deputy.ID, auth.Scope{})
	w.setPolicy("red", fourEyes, protection)
	wantText(t, w.plan(admin, action("scale", "web"), shrink).Why, "only 1 other admin could approve")
	for _, caller := range []auth.Caller{admin, w.operatorToken(accounts.PersonFolder)} {
		_, _, err := w.Plan(ctx, caller, own(ops.EditPolicy, "red"), rules())
		wantRefusal(t, err, apperr.Conflict, "An operator who signs in")
	}

	tooEarly := w.ask(operator, own(ops.EditPolicy, "red"), rules())
	w.rights.Store(deputy.ID, deputy.Scope)
	wantCode(t, w.approve(admin, tooEarly), "")
	wantText(t, w.awaitEnd(tooEarly, ops.StateOutdated).Progress.Message, "now needs 2 approvals")

	w.rights.Store(deputy.ID, auth.Scope{})
	op := w.ask(operator, own(ops.EditPolicy, "red"), rules())
	wantCode(t, w.approve(admin, op), "")
	w.awaitEnd(op, ops.StateSucceeded)
	wantText(t, w.logOf(member, "policy.recover"), "operator: Loosened “Four eyes” with 1 of the 2 approvals")
}

func TestAnOutdatedPolicyPlanSaysWhoChangedWhat(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	gate := policies.Rule{Name: "Gate", Approvals: 1}
	w.setPolicy("red", gate)
	plan, request := w.plan(admin, own(ops.EditPolicy, "red"), rules()), w.ask(admin, own(ops.EditPolicy, "red"), rules())
	w.awaitEnd(w.ask(deputy, own(ops.EditPolicy, "red"), rules(gate, protection)), ops.StateSucceeded)

	const news = "since this was planned. deputy added “No deletes”. It has"
	_, err := w.Submit(ctx, admin, change.Submission{Plan: plan.ID})
	wantRefusal(t, err, apperr.Conflict, news)
	wantText(t, must(w.Operation(ctx, admin.Scope, request.ID)).Blocked, news)
	wantRefusal(t, w.approve(operator, request), apperr.Conflict, news)
	removal := w.plan(admin, own(ops.EditPolicy, "red"), rules(gate))
	wantText(t, removal.Consequences[0].Text, "“No deletes”", "deputy added it on")
	if policy := must(w.Policies(ctx, viewer.Scope))[1]; policy.By != deputy.Actor || policy.At.IsZero() {
		t.Errorf("the policy was set by %v at %v", policy.By, policy.At)
	}
}

func TestATeamsLogHasWhatOperatorsDoToItAndNothingOfOthers(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	both := policies.Rule{Name: "Both", Teams: []string{"blue", "red"}, Protect: true}
	w.setPolicy("", protection, both, policies.Rule{Name: "Theirs", Teams: []string{"blue"}, Protect: true})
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
