package main

import (
	"net/http"
	"strings"
	"testing"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
)

func TestTurningAGateOnWarnsIfNobodyWouldBeTold(t *testing.T) {
	w, ctx := startWalk(t), t.Context()
	admin, err := w.app.access.Authenticate(ctx, fleet.CredentialToken, w.tokens["admin"])
	w.must(err)
	warns := func(plan string) bool {
		page := w.send("admin", reading("/plans/"+plan))
		if page.Code != http.StatusOK {
			t.Fatalf("the plan's page gave %d", page.Code)
		}
		return strings.Contains(page.Body.String(), "Nobody would be told")
	}
	if warns(w.guesses["plan"]) {
		t.Error("a plan that only scales warns")
	}
	clusters, err := w.app.store.Clusters(ctx, admin.Scope, fleet.ClusterFilter{Provider: "capi"})
	w.must(err)
	for _, cluster := range clusters.Items {
		detail, err := w.app.store.Detail(ctx, admin.Scope, cluster.ID)
		w.must(err)
		for _, action := range w.app.change.Actions(admin.Scope, detail) {
			if action.Name != "approval" {
				continue
			}
			if _, plan, err := w.app.change.Plan(ctx, admin, action.ID, form.Values{"required": true}); err == nil && plan.Gates {
				if !warns(plan.ID) {
					t.Errorf("%s does not warn", plan.Title)
				}
				return
			}
		}
	}
	t.Fatal("the demo has no gate to turn on")
}

func TestARepairsPageTakesComments(t *testing.T) {
	w := startWalk(t)
	page := "/repairs/" + w.column(`SELECT id FROM repairs WHERE team = '` + walkedTeam + `'`)[0]
	w.send("oncall", probe{route: handlers.Route{Method: http.MethodPost}, address: page + "/comments", body: "text=On+it"})
	for role, mayComment := range map[string]bool{"oncall": true, "viewer": false} {
		shown := w.send(role, reading(page)).Body.String()
		if !strings.Contains(shown, "Commented: On it") || strings.Contains(shown, page+"/comments") != mayComment {
			t.Errorf("the %s lacks the comment, or is wrong about the form", role)
		}
	}
}
