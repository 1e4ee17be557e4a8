package e2e

import (
	"net/http"
	"testing"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/views"
)

var paymentsPolicy = fleet.Target{Connection: fleet.Builtin, Action: fleet.EditPolicy, Team: "payments"}.ID()

func TestAPolicyPlanRefusesTooManyApprovalsAndNamesWhoOvertookIt(t *testing.T) {
	app := Demo(t)
	admin, deputy := app.As(t, "admin"), app.As(t, "deputy")
	admin.Open(views.ActionAddress(paymentsPolicy, nil))
	addRow(admin, "/rules")
	admin.Set("/rules/0/name", "Everyone")
	admin.Set("/rules/0/approvals", "3")
	admin.Hit("Review plan")
	admin.Sees("payments has only 3 active admins")
	admin.Shot("policy-too-many")
	admin.Set("/rules/0/approvals", "1")
	admin.Review()
	plan := admin.Path()

	addRule(deputy, "No growth", func() { deputy.Set("/rules/0/quota/nodes", "0") })
	deputy.Open("/policy")
	deputy.Sees("Nodes 0")
	deputy.Sees("Last changed by")
	deputy.Shot("policy-changed-by")

	admin.Open(plan)
	admin.Sees("added “No growth”. It has to be planned again.")
	admin.Audit()
	admin.Shot("policy-outdated-plan")
	admin.Hit("Make a fresh plan")
	admin.Review()
	admin.Sees("Everyone")
}

func TestAnApproverSeesAQuotaThatCameAfterTheRequest(t *testing.T) {
	app := Demo(t)
	member, admin, deputy := app.As(t, "member"), app.As(t, "admin"), app.As(t, "deputy")
	member.Open(views.ActionAddress(workersOf(t, app, "q=payments-api-prod-eu"), form.Values{"replicas": 900}))
	member.Review()
	operation := member.Submit()
	admin.Open(operation)

	addRule(deputy, "No growth", func() { deputy.Set("/rules/0/quota/nodes", "0") })
	admin.Sees("Nodes (No growth)")
	admin.Sees("Over the limit")
	admin.Hit("Approve")
	admin.Sees("would pass the quota of the rule “No growth”")
	admin.Shot("approval-over-quota")

	var op fleet.Operation
	if app.Call(t, "admin", http.MethodGet, "/api/v1"+operation, nil, &op); op.State != fleet.StatePendingApproval || len(op.Decisions) > 0 {
		t.Errorf("it is %s, with the decisions %v", op.State, op.Decisions)
	}
}
