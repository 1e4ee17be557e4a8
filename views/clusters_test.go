package views_test

import (
	"strings"
	"testing"

	"golang.org/x/net/html"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/views"
)

func TestAProvidersTextStaysTextInTheList(t *testing.T) {
	const text = `"><img src=x><!--live}-->`
	cluster := fleet.Cluster{
		ID: text, Team: text, Kind: text, Version: text,
		Identity: fleet.Identity{Name: text, Place: fleet.Place{Namespace: text}},
		Status:   fleet.Status{Health: text, Summary: text},
	}
	list := views.Clusters(views.Fleet{}, views.List{Address: "/clusters"}, lists.Page[fleet.Cluster]{Items: []fleet.Cluster{cluster}})
	page := render(t, list)
	if strings.Contains(page, "<img") || strings.Contains(page, "<!--") || !strings.Contains(html.UnescapeString(page), text) {
		t.Errorf("the text is not shown as text: %s", page)
	}
	fragments, err := views.Fragments(t.Context(), list)
	if err != nil {
		t.Fatal(err)
	}
	rows := fragments[0].Parts[0].Parts
	if len(rows) != 1 || !strings.HasSuffix(rows[0].HTML, "</tr>") || !strings.Contains(page, rows[0].HTML) {
		t.Errorf("the live rows are %+v", rows)
	}
}
