package filters_test

import (
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/filters"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
)

// checkDeclaration holds a list to its released parameters, and sends every filter through Parse and Query.
func checkDeclaration[F any](t *testing.T, released string) {
	t.Helper()
	query := url.Values{}
	for _, param := range filters.Params[F]() {
		if param.Doc == "" || query.Has(param.Name) {
			t.Errorf("%s has no doc, or is declared twice", param.Name)
		}
		query.Set(param.Name, "value of "+param.Name)
	}
	for _, name := range strings.Fields(released) {
		if !query.Has(name) {
			t.Errorf("the released parameter %s is gone", name)
		}
	}
	if got := filters.Query(filters.Parse[F](query)); !reflect.DeepEqual(got, query) {
		t.Errorf("%v comes back as %v", query, got)
	}
	if got := filters.Query(filters.Parse[F](url.Values{"limit": {"3"}})); len(got) > 0 {
		t.Errorf("no filter comes back as %v", got)
	}
}

func TestDeclarations(t *testing.T) {
	checkDeclaration[filters.Clusters](t, "q team provider connection health version sort")
	checkDeclaration[filters.Operations](t, "q team provider cluster state")
	checkDeclaration[filters.Repairs](t, "team cluster provider state incident")
	checkDeclaration[filters.Coverage](t, "team cluster mode")
	checkDeclaration[filters.Audit](t, "q team action actor object since until")
	checkDeclaration[filters.Members](t, "q group")
}

func TestCleanKeepsTheCaseOnlyWhereDeclared(t *testing.T) {
	typed := filters.Audit{Search: " Shop ", Team: " Payments ", Since: " 2026-03-31T14:00:00Z "}
	want := filters.Audit{Search: "Shop", Team: "payments", Since: "2026-03-31T14:00:00Z"}
	if got, _, _, err := typed.Clean(); err != nil || got != want {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestMembers(t *testing.T) {
	members := []fleet.Member{
		{Name: "b", Group: "web", Zone: "north", Status: fleet.Status{Health: fleet.Healthy}},
		{Name: "a", Group: "web", Zone: "south", Status: fleet.Status{Health: fleet.Healthy}},
		{Name: "c", Group: "db", Zone: "north", Status: fleet.Status{Health: fleet.Failed}},
	}
	for _, c := range []struct {
		filter     filters.Members
		want, next string
	}{
		{filters.Members{}, "c a b", ""},
		{filters.Members{Group: "web"}, "a b", ""},
		{filters.Members{Search: "NORTH healthy"}, "b", ""},
		{filters.Members{Search: "west"}, "", ""},
		{filters.Members{Paging: lists.Paging{Limit: 2}}, "c a", "2"},
		{filters.Members{Paging: lists.Paging{Limit: 2, Cursor: "2"}}, "b", ""},
		{filters.Members{Paging: lists.Paging{Cursor: "-1"}}, "c a b", ""},
	} {
		page := c.filter.Page(members)
		var names []string
		for _, member := range page.Items {
			names = append(names, member.Name)
		}
		if !slices.Equal(names, strings.Fields(c.want)) || page.Next != c.next {
			t.Errorf("%+v gives %v and next %q, want %q and %q", c.filter, names, page.Next, c.want, c.next)
		}
	}
}
