package access_test

import (
	"slices"
	"testing"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/service/access"
)

func TestATeamsLogFollowsItsOwnPeopleOnly(t *testing.T) {
	w, ctx := newFixture(t, access.Settings{}), t.Context()
	id := w.join("new", role(auth.RoleMember, "payments")).Person
	inBoth := auth.Scope{Roles: map[string]auth.Role{"payments": auth.RoleAdmin, "search": auth.RoleViewer}}
	w.ok(w.SetRoles(ctx, w.operator, id, inBoth, ""))
	must(w.ResetPassword(ctx, w.operator, id))
	w.ok(w.SetRoles(ctx, w.operator, id, role(auth.RoleViewer, "search"), ""))
	w.ok(w.SetDisabled(ctx, w.operator, id, true))

	var got []string
	for _, entry := range slices.Backward(must(w.store.AuditLog(ctx, role(auth.RoleViewer, "payments"), filters.Audit{})).Items) {
		got = append(got, entry.Summary)
	}
	want := []string{
		"Added NEW to payments as member", "Changed NEW from member to admin in payments", "Reset the password of NEW",
		"Removed NEW from payments",
	}
	if !slices.Equal(got, want) {
		t.Errorf("payments sees %q", got)
	}
	if w.operator.IsPerson() || !w.caller(w.join("other", inBoth)).IsPerson() {
		t.Error("the data folder's token is no person, and someone with a password is one")
	}
}
