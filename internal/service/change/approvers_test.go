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
func (fx *fixture) operatorToken(kind accounts.PersonKind) auth.Caller {
	return fx.addAccount(auth.Caller{Actor: auth.Actor{ID: string(kind), Name: string(kind)}, Scope: auth.Everything}, kind, "")
}

func (fx *fixture) approve(caller auth.Caller, op ops.Operation) error {
	_, err := fx.Decide(fx.t.Context(), caller, change.Ref{ID: op.ID}, true, "")
	return err
}

// logOf is the audit log that a caller sees for an action, as text.
func (fx *fixture) logOf(caller auth.Caller, action string) string {
	var lines []string
	for _, entry := range must(fx.store.AuditLog(fx.t.Context(), caller.Scope, filters.Audit{Action: action})).Items {
		lines = append(lines, fmt.Sprintf("%s: %s %s", entry.Actor.Name, entry.Summary, entry.Detail))
	}
	return strings.Join(lines, "\n")
}

func TestATokenOfNoPersonTightensAloneButLoosensOnlyWithOne(t *testing.T) {
	for _, kind := range []accounts.PersonKind{accounts.PersonService, accounts.PersonFolder} {
		fx := newFixture(t)
		token := fx.operatorToken(kind)
		for _, team := range []string{"red", ""} {
			fx.awaitEnd(fx.ask(token, own(ops.EditPolicy, team), rules(protection)), ops.StateSucceeded)
			op := fx.ask(token, own(ops.EditPolicy, team), rules())
			if op.State != ops.StatePendingApproval {
				t.Fatalf("a %s token's loosening is %s", kind, op.State)
			}
			wantCode(t, fx.approve(fx.operatorToken(accounts.PersonFolder), op), apperr.Forbidden)
			wantCode(t, fx.approve(operator, op), "")
			fx.awaitEnd(op, ops.StateSucceeded)
		}
	}
}

func TestATokenOfNoPersonHasNoOtherWayRoundARule(t *testing.T) {
	fx, ctx := newFixture(t), t.Context()
	service, folder := fx.operatorToken(accounts.PersonService), fx.operatorToken(accounts.PersonFolder)
	wantCode(t, fx.owners.Move(ctx, service, shopID, "blue"), apperr.Forbidden)
	handover := form.Values{"name": "owner"}
	if plan := fx.plan(folder, action("label", ""), handover); plan.Approvals != 1 {
		t.Error("a label that hands the cluster over:", plan.Why)
	}
	wantCode(t, fx.approve(folder, fx.ask(service, action("label", ""), handover)), apperr.Forbidden)

	freeze := policies.Calendar{Freezes: []policies.Freeze{{From: "2020-01-01 00:00", Until: "2099-01-01 00:00"}}}
	fx.setPolicy("red", policies.Rule{Name: "Sale", Calendar: freeze})
	wantRefusal(t, fx.owners.Move(ctx, folder, shopID, "blue"), apperr.Forbidden, "out of the rule “Sale”")
	held := fx.await(fx.ask(folder, action("scale", "web"), shrink), "is held", isHeld)
	for _, token := range []auth.Caller{service, folder} {
		_, err := fx.Override(ctx, token, change.Ref{ID: held.ID}, "Now.")
		wantCode(t, err, apperr.Forbidden)
	}

	wantCode(t, fx.StopWrites(ctx, service, true, "An alarm.", ""), "")
	wantCode(t, fx.StopWrites(ctx, service, false, "", ""), apperr.Forbidden)
	wantCode(t, fx.StopWrites(ctx, folder, false, "", ""), "") // as after a restore
}

func TestOnePersonIsOneApprover(t *testing.T) {
	fx := newFixture(t)
	folder := fx.operatorToken(accounts.PersonFolder)
	twin := fx.addAccount(person("twin", "red", auth.RoleAdmin), accounts.PersonSignOn, "ADMIN")
	wantCode(t, fx.approve(folder, fx.ask(member, action("delete", ""), nil)), "")

	fx.setPolicy("red", policies.Rule{Name: "One more", Approvals: 1})
	wantCode(t, fx.approve(folder, fx.ask(operator, action("scale", "web"), shrink)), apperr.Forbidden)
	wantCode(t, fx.approve(twin, fx.ask(admin, action("scale", "web"), shrink)), apperr.Forbidden)
	byFolder := fx.ask(folder, action("scale", "web"), shrink)
	limited := operator
	limited.Scope = operator.Within(auth.Limit{Team: "red"})
	wantCode(t, fx.approve(limited, byFolder), apperr.Forbidden)
	wantCode(t, fx.approve(admin, byFolder), "")
	fx.awaitEnd(byFolder, ops.StateSucceeded)

	fx.setPolicy("", fourEyes)
	op := fx.ask(member, action("scale", "batch"), shrink)
	wantCode(t, fx.approve(folder, op), apperr.Forbidden)
	wantCode(t, fx.approve(admin, op), "")
	wantCode(t, fx.approve(folder, op), apperr.Forbidden)
	wantCode(t, fx.approve(twin, op), apperr.Conflict)
	wantText(t, fx.logOf(admin, "operation.approve"), "admin: Gave approval 1 of 2, so the request still waits")
	wantCode(t, fx.approve(deputy, op), "")
	fx.awaitEnd(op, ops.StateSucceeded)
}

func TestARuleThatNobodyCouldMeetIsRefused(t *testing.T) {
	fx, ctx := newFixture(t), t.Context()
	fx.operatorToken(accounts.PersonFolder)
	fx.operatorToken(accounts.PersonService)
	filled, _, err := fx.Plan(ctx, outsider, own(ops.EditPolicy, "blue"), rules(protection, fourEyes))
	wantCode(t, err, apperr.Invalid)
	wantText(t, filled.Root.Get("rules/1/approvals").Error, "blue has only 2 active admins")

	_, _, err = fx.Plan(ctx, operator, own(ops.EditPolicy, ""), rules(policies.Rule{Name: "Many", Approvals: 3}))
	wantCode(t, err, apperr.Invalid)
	warned := fx.plan(operator, own(ops.EditPolicy, ""), rules(fourEyes))
	wantText(t, fmt.Sprint(warned.Consequences), "blue has only 2 active admins")

	plan := fx.plan(admin, own(ops.EditPolicy, "red"), rules(fourEyes))
	fx.rights.Store(deputy.ID, auth.Scope{})
	op := must(fx.Submit(ctx, admin, change.Submission{Plan: plan.ID}))
	wantText(t, fx.awaitEnd(op, ops.StateOutdated).Progress.Message, "red has only 2 active admins")
}

func TestAnOperatorRescuesATeamThatLostItsApprovers(t *testing.T) {
	fx, ctx := newFixture(t), t.Context()
	fx.setPolicy("red", fourEyes)
	fx.rights.Store(deputy.ID, auth.Scope{})
	fx.setPolicy("red", fourEyes, protection)
	wantText(t, fx.plan(admin, action("scale", "web"), shrink).Why, "only 1 other admin could approve")
	for _, caller := range []auth.Caller{admin, fx.operatorToken(accounts.PersonFolder)} {
		_, _, err := fx.Plan(ctx, caller, own(ops.EditPolicy, "red"), rules())
		wantRefusal(t, err, apperr.Conflict, "An operator who signs in")
	}

	tooEarly := fx.ask(operator, own(ops.EditPolicy, "red"), rules())
	fx.rights.Store(deputy.ID, deputy.Scope)
	wantCode(t, fx.approve(admin, tooEarly), "")
	wantText(t, fx.awaitEnd(tooEarly, ops.StateOutdated).Progress.Message, "now needs 2 approvals")

	fx.rights.Store(deputy.ID, auth.Scope{})
	op := fx.ask(operator, own(ops.EditPolicy, "red"), rules())
	wantCode(t, fx.approve(admin, op), "")
	fx.awaitEnd(op, ops.StateSucceeded)
	wantText(t, fx.logOf(member, "policy.recover"), "operator: Loosened “Four eyes” with 1 of the 2 approvals")
}

func TestAnOutdatedPolicyPlanSaysWhoChangedWhat(t *testing.T) {
	fx, ctx := newFixture(t), t.Context()
	gate := policies.Rule{Name: "Gate", Approvals: 1}
	fx.setPolicy("red", gate)
	plan, request := fx.plan(admin, own(ops.EditPolicy, "red"), rules()), fx.ask(admin, own(ops.EditPolicy, "red"), rules())
	fx.awaitEnd(fx.ask(deputy, own(ops.EditPolicy, "red"), rules(gate, protection)), ops.StateSucceeded)

	const news = "since this was planned. deputy added “No deletes”. It has"
	_, err := fx.Submit(ctx, admin, change.Submission{Plan: plan.ID})
	wantRefusal(t, err, apperr.Conflict, news)
	wantText(t, must(fx.Operation(ctx, admin.Scope, request.ID)).Blocked, news)
	wantRefusal(t, fx.approve(operator, request), apperr.Conflict, news)
	removal := fx.plan(admin, own(ops.EditPolicy, "red"), rules(gate))
	wantText(t, removal.Consequences[0].Text, "“No deletes”", "deputy added it on")
	if policy := must(fx.Policies(ctx, viewer.Scope))[1]; policy.By != deputy.Actor || policy.At.IsZero() {
		t.Errorf("the policy was set by %v at %v", policy.By, policy.At)
	}
}

func TestATeamsLogHasWhatOperatorsDoToItAndNothingOfOthers(t *testing.T) {
	fx, ctx := newFixture(t), t.Context()
	both := policies.Rule{Name: "Both", Teams: []string{"blue", "red"}, Protect: true}
	fx.setPolicy("", protection, both, policies.Rule{Name: "Theirs", Teams: []string{"blue"}, Protect: true})
	wantCode(t, fx.owners.Move(ctx, operator, shopID, "blue"), "")
	wantCode(t, fx.StopWrites(ctx, operator, true, "A drill.", ""), "")

	log := fx.logOf(viewer, "")
	wantText(t, log, "added “No deletes” and added “Both”.", "Moved shop out of red.",
		"Stopped every write to providers: A drill.")
	if strings.Contains(log, "blue") || strings.Contains(log, "Theirs") {
		t.Error("red is told of blue:", log)
	}
	wantText(t, fx.logOf(outsider, ""), "“Theirs”", "Moved shop into blue.")
}
