package audit_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/internal/audit"
	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/store"
	"example.com/watchbill/store/storetest"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func as(role fleet.Role, teams ...string) fleet.Caller {
	caller := fleet.Caller{Actor: fleet.Actor{ID: "someone", Name: "Someone"}, Scope: fleet.Scope{Roles: map[string]fleet.Role{}}}
	for _, team := range teams {
		caller.Roles[team] = role
	}
	return caller
}

// filled has entries 1 to count, a minute apart. Entry i is of team i%3, by actor i%10, about object i/4.
func filled(t testing.TB, count int) *store.Store {
	t.Helper()
	s := storetest.Open(t)
	db, err := sql.Open("sqlite3", filepath.Join(s.Dir(), store.MainFile))
	check(t, err)
	_, err = db.ExecContext(t.Context(), `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO audit SELECT i, ? + i * 60000, 'p' || (i % 10), 'Person ' || (i % 10),
			CASE WHEN i % 1000 = 0 THEN 'repair_policy.set' WHEN i % 4 = 0 THEN 'repair.approve' WHEN i % 4 = 1 THEN 'operation.submit' ELSE 'operation.end' END,
			'team' || (i % 3), 'o' || (i / 4), 'Scaled Кластер shop-' || (i % 5000), '{"before":5,"after":3}' FROM n`, count, epoch.UnixMilli())
	check(t, err)
	check(t, db.Close())
	return s
}

func TestFilteringTheLog(t *testing.T) {
	s := filled(t, 3000)
	for _, c := range []struct {
		scope        fleet.Scope
		filter       fleet.AuditFilter
		total, first int
	}{
		{fleet.Everything, fleet.AuditFilter{}, 1000, 3000},
		{fleet.Everything, fleet.AuditFilter{Action: " Repair "}, 747, 2996},
		{fleet.Everything, fleet.AuditFilter{Action: "repair_policy.set", Team: "team1"}, 1, 1000},
		{fleet.Everything, fleet.AuditFilter{Actor: "p1", Action: "operation.submit"}, 150, 2981},
		{fleet.Everything, fleet.AuditFilter{Object: "o5"}, 4, 23},
		{fleet.Everything, fleet.AuditFilter{Since: "2026-01-03"}, 121, 3000},
		{fleet.Everything, fleet.AuditFilter{Since: "2026-01-01T23:00:00Z", Until: "2026-01-01"}, 60, 1439},
		{fleet.Everything, fleet.AuditFilter{Search: `кластер "shop-77" OR`}, 0, 0},
		{fleet.Everything, fleet.AuditFilter{Search: `кластер "shop-77`}, 1, 77},
		{as(fleet.RoleViewer, "team1", "team2").Scope, fleet.AuditFilter{Action: "repair_policy"}, 2, 2000},
		{as(fleet.RoleAdmin, "team1").Scope, fleet.AuditFilter{Search: "77"}, 0, 0},
		{as(fleet.RoleAdmin, "team1").Scope, fleet.AuditFilter{Team: "team2"}, 0, 0},
		{fleet.Scope{}, fleet.AuditFilter{}, 0, 0},
		{fleet.Everything, fleet.AuditFilter{Action: "nothing"}, 0, 0},
	} {
		page, err := s.AuditLog(t.Context(), c.scope, c.filter)
		if err != nil || page.Total != c.total || c.total > 0 && page.Items[0].ID != int64(c.first) {
			t.Errorf("%+v: %d, %+v, %v", c.filter, page.Total, page.Items[:min(1, len(page.Items))], err)
		}
	}
	if _, err := s.AuditLog(t.Context(), fleet.Everything, fleet.AuditFilter{Since: "01/02/2026"}); fleet.CodeOf(err) != fleet.Invalid {
		t.Errorf("an ambiguous date gave %v", err)
	}
	if count := walk(t, s, fleet.AuditFilter{Search: "scaled"}, func() {}); count != 3000 {
		t.Errorf("paging through a search found %d", count)
	}
}

// walk reads every page, as an export does.
func walk(t testing.TB, s *store.Store, filter fleet.AuditFilter, afterPage func()) (count int) {
	for filter.Limit = fleet.MaxPageSize; ; afterPage() {
		page, err := s.AuditLog(t.Context(), fleet.Everything, filter)
		check(t, err)
		if count, filter.Cursor = count+len(page.Items), page.Next; page.Next == "" {
			return count
		}
	}
}

func TestNothingIsDeletedUnlessRetentionIsSet(t *testing.T) {
	s := filled(t, 3000)
	s.Now = func() time.Time { return epoch.AddDate(0, 0, 30).Add(2501 * time.Minute) }
	check(t, audit.Pruner{Store: s}.Prune(t.Context()))
	if count := walk(t, s, fleet.AuditFilter{}, func() {}); count != 3000 {
		t.Fatalf("%d are left", count)
	}
	check(t, audit.Pruner{Store: s, Audit: month}.Prune(t.Context()))
	left, told := walk(t, s, fleet.AuditFilter{Search: "scaled"}, func() {}), walk(t, s, fleet.AuditFilter{Action: "audit.prune"}, func() {})
	if left != 500 || told != 2 || (audit.Retention{KeepDays: 3}).Validate("audit") == nil {
		t.Errorf("%d are left, and %d entries tell of it", left, told)
	}
}

func TestAChangedConfigIsRecordedWithBeforeAndAfter(t *testing.T) {
	s := storetest.Open(t)
	first, second := map[string]string{"public_url": "a", "teams/pay/quota/nodes": "5"}, map[string]string{"public_url": "a", "teams/pay/quota/nodes": "9"}
	for _, outline := range []map[string]string{first, first, second, second} {
		check(t, audit.New(s).NoteConfig(t.Context(), outline))
	}
	page, err := s.AuditLog(t.Context(), fleet.Everything, fleet.AuditFilter{})
	check(t, err)
	if want := `{"after":{"teams/pay/quota/nodes":"9"},"before":{"teams/pay/quota/nodes":"5"}}`; page.Total != 2 || fmt.Sprintf("%s", page.Items[0].Detail) != want {
		t.Errorf("the log has %+v", page.Items)
	}
}

func TestWhoMayComment(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	check(t, s.Write(ctx, func(tx *store.Tx) error {
		return tx.SaveRepair(ctx, fleet.Repair{ID: "r", Team: "payments", State: fleet.StatePendingApproval, Created: tx.Now})
	}))
	service := audit.New(s)
	for _, c := range []struct {
		caller fleet.Caller
		text   string
		want   fleet.Code
	}{
		{as(fleet.RoleOnCall, "payments"), " Looking\r\ninto it ", ""},
		{as(fleet.RoleMember, "payments"), " ", fleet.Invalid},
		{as(fleet.RoleMember, "payments"), strings.Repeat("я", audit.MaxComment+1), fleet.Invalid},
		{as(fleet.RoleViewer, "payments"), "Hello", fleet.Forbidden},
		{as(fleet.RoleAdmin, "search"), "Hello", fleet.NotFound},
	} {
		if err := service.Comment(ctx, c.caller, audit.OnRepair, "r", c.text); fleet.CodeOf(err) != c.want {
			t.Errorf("%+v: %v", c.caller, err)
		}
	}
	if comments, err := service.Comments(ctx, as(fleet.RoleViewer, "payments").Scope, audit.OnRepair, "r"); len(comments) != 1 || comments[0].Summary != "Looking\ninto it" {
		t.Errorf("the comments are %+v: %v", comments, err)
	}
}

func BenchmarkAMillionEntries(b *testing.B) {
	s := filled(b, 1_000_000)
	member := as(fleet.RoleMember, "team1", "team2").Scope
	page := func(name string, scope fleet.Scope, filter fleet.AuditFilter) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				found, err := s.AuditLog(b.Context(), scope, filter)
				if err != nil || len(found.Items) == 0 {
					b.Fatalf("nothing found: %v", err)
				}
			}
		})
	}
	page("all", fleet.Everything, fleet.AuditFilter{})
	page("two teams", member, fleet.AuditFilter{})
	page("two teams, a noun", member, fleet.AuditFilter{Action: "operation"})
	page("team and rare action", fleet.Everything, fleet.AuditFilter{Team: "team1", Action: "repair_policy"})
	page("actor and old dates", member, fleet.AuditFilter{Actor: "p3", Since: "2026-02-01", Until: "2026-02-28"})
	page("object", member, fleet.AuditFilter{Object: "o77"})
	page("common word", member, fleet.AuditFilter{Search: "scaled"})
	page("common and rare word", member, fleet.AuditFilter{Search: "shop-77"})
	b.Run("export", func(b *testing.B) {
		var memory runtime.MemStats
		var peak uint64
		for b.Loop() {
			walk(b, s, fleet.AuditFilter{}, func() { runtime.ReadMemStats(&memory); peak = max(peak, memory.HeapAlloc) })
		}
		b.ReportMetric(float64(peak)/(1<<20), "peak-heap-MiB")
	})
}
