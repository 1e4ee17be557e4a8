package access_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/watchbill/internal/access"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
)

func (w *world) sql() *sql.DB {
	db := must(sql.Open("sqlite3", filepath.Join(w.store.Dir(), store.MainFile)))
	w.t.Cleanup(func() { w.ok(db.Close()) })
	return db
}

func TestAnInvitationWorksOnceAndExpires(t *testing.T) {
	w, ctx := newWorld(t, access.Settings{}), t.Context()
	scope := role(fleet.RoleMember, "payments")
	late := must(w.Invite(ctx, w.operator, "Member@example.com", "Member", scope))
	w.hasScope(late.Person, fleet.Scope{})
	for login, scope := range map[string]fleet.Scope{" member@EXAMPLE.com ": {}, "a": role("boss", "payments"), "b": role(fleet.RoleAdmin, "nowhere")} {
		_, err := w.Invite(ctx, w.operator, login, "Other", scope)
		w.expect(err, fleet.Invalid)
	}

	w.wait(7 * day)
	_, err := w.UseLink(ctx, late.Secret, access.Welcome{Password: password}, office)
	w.expect(err, fleet.NotFound)

	link := must(w.ResetPassword(ctx, w.operator, late.Person))
	w.refuses(access.Issued{Credential: fleet.Credential{Kind: fleet.CredentialToken}, Secret: link.Secret})
	welcome := access.Welcome{Login: "root", Name: "Root", Password: password}
	if caller := w.caller(must(w.UseLink(ctx, link.Secret, welcome, office))); caller.Name != "Member" || caller.Key() != scope.Key() {
		t.Errorf("the link made %+v", caller)
	}
	_, err = w.UseLink(ctx, link.Secret, welcome, office)
	w.expect(err, fleet.NotFound)
}

func TestARoleChangeHoldsBeforeAnyoneHearsOfIt(t *testing.T) {
	w, ctx := newWorld(t, access.Settings{}), t.Context()
	session := w.join("admin", role(fleet.RoleAdmin, "payments"))
	var heard []fleet.Caller
	for range 20 { // subscribers are called in any order
		w.store.Subscribe(func([]fleet.Event) { heard = append(heard, w.caller(session)) })
	}
	w.caller(session)
	w.ok(w.SetRoles(ctx, w.operator, session.Person, role(fleet.RoleViewer, "payments"), ""))
	if len(heard) == 0 || heard[0].Can(fleet.Change, "payments") {
		t.Errorf("a subscriber saw %+v", heard)
	}

	w.audited(session.Person, "person.roles", "from admin in payments to viewer in payments")
	var detail string
	w.ok(w.sql().QueryRowContext(ctx, `SELECT detail FROM audit WHERE action = 'person.roles' AND team = ''`).Scan(&detail))
	if want := `{"before":{"roles":{"payments":"admin"}},"after":{"roles":{"payments":"viewer"}}}`; detail != want {
		t.Errorf("the entry has %s", detail)
	}
}

func TestARoleInARemovedTeamGivesNothing(t *testing.T) {
	w := newWorld(t, access.Settings{})
	session := w.join("admin", role(fleet.RoleAdmin, "search"))
	w.options.Teams = teams[:1]
	w.restart()
	w.hasScope(session.Person, fleet.Scope{})
}

func TestDisablingEndsEveryWayIn(t *testing.T) {
	w, ctx := newWorld(t, access.Settings{}), t.Context()
	session := w.join("member", role(fleet.RoleMember, "payments"))
	member := w.caller(session)
	token := w.token(member, "script", fleet.Limit{})

	w.ok(w.SetDisabled(ctx, w.operator, member.ID, true))
	w.refuses(session, token)
	w.hasScope(member.ID, fleet.Scope{})
	w.hasScope("never-was", fleet.Scope{})

	w.ok(w.SetDisabled(ctx, w.operator, member.ID, false))
	w.refuses(session, token)
	w.hasScope(member.ID, member.Scope)
	if _, err := w.CreateToken(ctx, member, member.ID, access.TokenOrder{Name: "late", Days: 1}); err == nil {
		t.Error("a request under an ended session made a token")
	}
}

func TestResettingAndChangingAPassword(t *testing.T) {
	w, ctx := newWorld(t, access.Settings{}), t.Context()
	first := w.join("member", role(fleet.RoleMember, "payments"))
	token := w.token(w.caller(first), "script", fleet.Limit{})

	link := must(w.ResetPassword(ctx, w.operator, first.Person))
	w.refuses(first)
	w.caller(token)
	_, err := w.SignIn(ctx, "member", password, office)
	w.expect(err, fleet.Unauthenticated)

	here := must(w.UseLink(ctx, link.Secret, access.Welcome{Password: "caf\u00e9 au lait, please"}, office))
	elsewhere := must(w.SignIn(ctx, "member", "cafe\u0301 au lait, please", office))
	w.expect(w.ChangePassword(ctx, w.caller(here), password, "another long one", office), fleet.Invalid)
	w.ok(w.ChangePassword(ctx, w.caller(here), "caf\u00e9 au lait, please", "another long one", office))
	w.caller(here)
	w.refuses(elsewhere)
	must(w.SignIn(ctx, "member", "another long one", office))
}

func TestOnlyAnOperatorInPersonManagesAccounts(t *testing.T) {
	w, ctx := newWorld(t, access.Settings{}), t.Context()
	target := w.join("target", role(fleet.RoleMember, "payments"))
	service := must(w.AddService(ctx, w.operator, "Pipeline", fleet.Everything))
	serviceCaller := w.caller(must(w.CreateToken(ctx, w.operator, service, access.TokenOrder{Name: "deploy", Days: 1})))
	if !serviceCaller.Service || serviceCaller.Name != "Pipeline" {
		t.Errorf("the service's token stands for %+v", serviceCaller)
	}
	demoted := w.caller(w.join("demoted", fleet.Everything))
	w.ok(w.SetRoles(ctx, w.operator, demoted.ID, fleet.Scope{}, ""))

	errorOf := func(_ any, err error) error { return err }
	for name, caller := range map[string]fleet.Caller{
		"team admin":         w.caller(w.join("admin", role(fleet.RoleAdmin, "payments"))),
		"auditor":            w.caller(w.join("auditor", fleet.Scope{Auditor: true})),
		"service":            serviceCaller,
		"read-only operator": w.caller(w.token(w.operator, "read", fleet.Limit{ReadOnly: true})),
		"one-team operator":  w.caller(w.token(w.operator, "team", fleet.Limit{Team: "payments"})),
		"just demoted":       demoted,
	} {
		for i, err := range []error{
			errorOf(w.Invite(ctx, caller, "new", "New", fleet.Scope{})),
			errorOf(w.AddService(ctx, caller, "New", fleet.Scope{})),
			errorOf(w.ResetPassword(ctx, caller, target.Person)),
			errorOf(w.CreateToken(ctx, caller, service, access.TokenOrder{Name: "more", Days: 1})),
			errorOf(w.Revoke(ctx, caller, target.Person, target.ID)),
			errorOf(w.Revoke(ctx, caller, caller.ID, target.ID)),
			w.SetRoles(ctx, caller, caller.ID, fleet.Everything, ""),
			w.SetDisabled(ctx, caller, target.Person, true),
			w.EndSessions(ctx, caller, target.Person),
		} {
			if code := fleet.CodeOf(err); code != fleet.Forbidden && code != fleet.NotFound {
				t.Errorf("%s, attempt %d: %v", name, i, err)
			}
		}
	}
	w.caller(target)

	w.expect(errorOf(w.CreateToken(ctx, w.operator, target.Person, access.TokenOrder{Name: "as them", Days: 1})), fleet.Forbidden)
	w.expect(w.SetRoles(ctx, w.operator, w.operator.ID, fleet.Scope{}, ""), fleet.Conflict)
	w.expect(w.SetDisabled(ctx, w.operator, w.operator.ID, true), fleet.Conflict)
}

func TestTokensHaveScopeExpiryAndLastUse(t *testing.T) {
	w, ctx := newWorld(t, access.Settings{SessionLifetime: 100 * day, SessionIdle: 100 * day}), t.Context()
	owner := w.caller(w.join("admin", role(fleet.RoleAdmin, "payments")))
	token := w.token(owner, "script", fleet.Limit{})
	for _, order := range []access.TokenOrder{
		{Name: " SCRIPT", Days: 1}, {Name: "", Days: 1}, {Name: "a"}, {Name: "a", Days: 367}, {Name: "a", Days: 1, Limit: fleet.Limit{Team: "search"}},
	} {
		_, err := w.CreateToken(ctx, owner, owner.ID, order)
		w.expect(err, fleet.Invalid)
	}

	w.wait(29 * day)
	script := w.caller(token)
	if used := must(w.Profile(ctx, owner, owner.ID)).Tokens[0].LastUsed; script.ID != owner.ID || !used.Equal(w.store.Now()) {
		t.Errorf("it stands for %+v, last used %v", script, used)
	}
	child, reader := w.token(script, "child", fleet.Limit{}), w.caller(w.token(owner, "reader", fleet.Limit{ReadOnly: true}))
	_, err := w.CreateToken(ctx, reader, owner.ID, access.TokenOrder{Name: "wider", Days: 1})
	w.expect(err, fleet.Forbidden)

	w.wait(day)
	w.refuses(token, child)
	w.keepsNone(token.Secret)
}

func TestALimitNeverAddsARight(t *testing.T) {
	names := []string{"", "payments", "search"}
	rapid.Check(t, func(t *rapid.T) {
		scope := fleet.Scope{
			Operator: rapid.Bool().Draw(t, "operator"), Auditor: rapid.Bool().Draw(t, "auditor"),
			Roles: rapid.MapOf(rapid.SampledFrom(names[1:]), rapid.SampledFrom(fleet.Roles)).Draw(t, "roles"),
		}
		limit := fleet.Limit{Team: rapid.SampledFrom(names).Draw(t, "team"), ReadOnly: rapid.Bool().Draw(t, "read")}
		for _, team := range names {
			for right := fleet.See; right <= fleet.Administer; right++ {
				want := scope.Can(right, team) && (limit.Team == "" || limit.Team == team) && (!limit.ReadOnly || right == fleet.See)
				if got := scope.Within(limit).Can(right, team); got != want {
					t.Fatalf("right %d in %q: %t", right, team, got)
				}
			}
		}
	})
}

func TestATeamSeesOnlyItsOwnPeople(t *testing.T) {
	w, ctx := newWorld(t, access.Settings{}), t.Context()
	viewer, stranger := w.caller(w.join("viewer", role(fleet.RoleViewer, "payments"))), w.join("stranger", role(fleet.RoleAdmin, "search"))
	if crews := must(w.Crews(ctx, viewer.Scope)); len(crews) != 1 || len(crews[0].People) != 1 || crews[0].People[0].ID != viewer.ID {
		t.Errorf("the viewer sees %+v", crews)
	}
	_, err := w.Profile(ctx, viewer, stranger.Person)
	w.expect(err, fleet.NotFound)
	_, err = w.People(ctx, viewer.Scope)
	w.expect(err, fleet.Forbidden)
}

func TestAFailedRevocationIsReportedAndLeavesNoTrace(t *testing.T) {
	w, ctx := newWorld(t, access.Settings{}), t.Context()
	token := w.token(w.operator, "script", fleet.Limit{})
	must(w.sql().ExecContext(ctx, `CREATE TRIGGER broken BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'the disk failed'); END`))
	if _, err := w.Revoke(ctx, w.operator, w.operator.ID, token.ID); err == nil || !strings.Contains(err.Error(), "the disk failed") {
		t.Fatalf("revoking gave %v", err)
	}
	w.caller(token)
}
