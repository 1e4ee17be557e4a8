package e2e

import (
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/handlers/api"
	"example.com/watchbill/handlers/search"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/lists"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/internal/model/policies"
	"example.com/watchbill/internal/model/repairs"
)

// TestTheAPIDoesWhatPagesDo holds each JSON answer against the OpenAPI document too.
func TestTheAPIDoesWhatPagesDo(t *testing.T) {
	t.Parallel()
	app := Demo(t)
	checked := &App{URL: newShell(t, app).url, Tokens: app.Tokens}
	cluster := app.Cluster(t, "member", "q=payments-api-prod-eu")
	app.awaitRepairs(t, "admin", capiPending, 1)

	t.Run("saved views", func(t *testing.T) { checkSavedViews(t, checked) })
	t.Run("search", func(t *testing.T) { checkSearch(t, checked, cluster) })
	t.Run("members", func(t *testing.T) { checkMembers(t, checked, cluster) })
	t.Run("repair preview", func(t *testing.T) { checkRepairPreview(t, checked, cluster) })
	t.Run("coverage counts", func(t *testing.T) { checkCoverageCounts(t, checked) })
	t.Run("exports", func(t *testing.T) { checkExports(t, app, cluster) })
	t.Run("plan timing", func(t *testing.T) { checkPlanTiming(t, checked) })
	t.Run("write stop", func(t *testing.T) { checkWriteStop(t, checked) })
	t.Run("incomplete policy form", func(t *testing.T) { checkIncompletePolicyForm(t, app) })
}

// readAPI gets a resource that the role may read.
func readAPI[T any](t *testing.T, app *App, role, path string) (answer T) {
	t.Helper()
	if status := app.Call(t, role, http.MethodGet, "/api/v1"+path, nil, &answer); status != http.StatusOK {
		t.Fatalf("%s as %s gave %d", path, role, status)
	}
	return answer
}

// readFile gets a download, from a page's address or the API's.
func readFile(t *testing.T, app *App, role, path string) (text string, header http.Header) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, app.URL+path, nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+app.Tokens[role])
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s as %s gave %d: %s", path, role, response.StatusCode, body)
	}
	return string(body), response.Header
}

func checkSavedViews(t *testing.T, app *App) {
	view := lists.SavedView{Name: "In trouble", Address: "/clusters?health=attention"}
	saved := func(role string) []lists.SavedView {
		return readAPI[lists.Page[lists.SavedView]](t, app, role, "/views").Items
	}

	app.mustCall(t, "viewer", http.MethodPost, "/views", view, http.StatusCreated)
	app.mustCall(t, "viewer", http.MethodPost, "/views", view, http.StatusUnprocessableEntity)
	for _, address := range []string{"clusters", "//localhost/", ""} {
		app.mustCall(t, "viewer", http.MethodPost, "/views", lists.SavedView{Name: "No page", Address: address}, http.StatusUnprocessableEntity)
	}
	app.mustCall(t, "admin", http.MethodDelete, "/views?name=In+trouble", nil, http.StatusOK)
	if !slices.Equal(saved("viewer"), []lists.SavedView{view}) || len(saved("admin")) > 0 {
		t.Errorf("the viewer has %v, and the admin %v", saved("viewer"), saved("admin"))
	}
	hits := readAPI[lists.Page[search.Hit]](t, app, "viewer", "/search").Items
	if len(hits) != 1 || hits[0].Address != view.Address {
		t.Errorf("a blank search finds %v", hits)
	}
	app.mustCall(t, "viewer", http.MethodDelete, "/views?name=In+trouble", nil, http.StatusOK)
	if left := saved("viewer"); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func checkSearch(t *testing.T, app *App, cluster fleet.Cluster) {
	finds := func(role, text string, kind search.Kind) bool {
		hits := readAPI[lists.Page[search.Hit]](t, app, role, "/search?q="+url.QueryEscape(text)).Items
		return slices.ContainsFunc(hits, func(hit search.Hit) bool {
			return hit.Kind == kind && (hit.ID == cluster.ID || hit.Cluster == cluster.ID)
		})
	}
	for kind, text := range map[search.Kind]string{
		search.Cluster: cluster.Name,
		search.Member:  cluster.Name,
		search.Action:  "scale " + cluster.Name,
	} {
		if !finds("member", text, kind) || finds("outsider", text, kind) {
			t.Errorf("%q should find a %s for the team, and only for it", text, kind)
		}
	}
	app.mustCall(t, "member", http.MethodGet, "/search?q="+strings.Repeat("a", lists.MaxSearch+1), nil, http.StatusUnprocessableEntity)
}

func checkMembers(t *testing.T, app *App, cluster fleet.Cluster) {
	path := "/clusters/" + cluster.ID + "/members"
	list := func(query string) lists.Page[fleet.Member] {
		return readAPI[lists.Page[fleet.Member]](t, app, "viewer", path+"?"+query)
	}
	all := list("")
	first := all.Items[0]

	if page := list("limit=1"); len(page.Items) != 1 || page.Total != all.Total || page.Next == "" {
		t.Errorf("a page of one is %+v", page)
	}
	inGroup := list("group=" + url.QueryEscape(first.Group))
	isElsewhere := func(member fleet.Member) bool { return member.Group != first.Group }
	if inGroup.Total == 0 || inGroup.Total == all.Total || slices.ContainsFunc(inGroup.Items, isElsewhere) {
		t.Errorf("the group %s has %+v", first.Group, inGroup)
	}
	if named := list("q=" + strings.ToUpper(first.Name)); named.Total != 1 || named.Items[0].Key != first.Key {
		t.Errorf("%s finds %+v", first.Name, named)
	}
	app.mustCall(t, "outsider", http.MethodGet, path, nil, http.StatusNotFound)

	find := func(role, query string) lists.Page[api.FoundMember] {
		return readAPI[lists.Page[api.FoundMember]](t, app, role, "/members?"+query)
	}
	if found := find("viewer", "q="+first.Name); found.Total != 1 || found.Items[0].ClusterID != cluster.ID {
		t.Errorf("%s finds %+v", first.Name, found)
	}
	if found := find("viewer", "limit=1&q="+cluster.Name); len(found.Items) != 1 || !found.TotalIsFloor {
		t.Errorf("one of many is %+v", found)
	}
	for _, query := range []string{"q=" + first.Name, "q=%22*", ""} {
		if found := find("outsider", query); found.Total > 0 {
			t.Errorf("another team finds %+v with %q", found, query)
		}
	}
}

func checkRepairPreview(t *testing.T, app *App, cluster fleet.Cluster) {
	var request map[string]any
	var preview api.RepairPreview
	for _, action := range readAPI[lists.Page[fleet.Action]](t, app, "member", "/clusters/"+cluster.ID+"/actions").Items {
		if !action.Repair || action.Unavailable != "" {
			continue
		}
		request = map[string]any{"action": action.ID}
		preview = api.RepairPreview{}
		app.post(t, "member", "/repairs/preview", request, &preview)
		if preview.Pending == "" && preview.Obstacle == "" {
			break
		}
	}
	if len(preview.Consequences) == 0 || preview.Pending != "" {
		t.Fatalf("the preview is %+v", preview)
	}
	app.mustCall(t, "outsider", http.MethodPost, "/repairs/preview", request, http.StatusNotFound)

	// The request would be refused if the preview had made one.
	var asked repairs.Repair
	app.post(t, "member", "/repairs", map[string]any{"action": request["action"], "reason": "It is slow."}, &asked)
	app.post(t, "member", "/repairs/preview", request, &preview)
	if preview.Pending != asked.ID {
		t.Errorf("the pending repair is %q, want %q", preview.Pending, asked.ID)
	}
}

func checkCoverageCounts(t *testing.T, app *App) {
	counts := readAPI[api.CoverageCounts](t, app, "viewer", "/repairs/coverage/counts?team=Payments").Groups
	hidden := readAPI[api.CoverageCounts](t, app, "outsider", "/repairs/coverage/counts?team=payments").Groups
	sum := 0
	for _, mode := range repairs.GateModes {
		listed := readAPI[lists.Page[repairs.Coverage]](t, app, "viewer", "/repairs/coverage?mode="+string(mode)).Total
		if counts[mode] != listed || hidden[mode] != 0 {
			t.Errorf("%s counts %d, and %d for another team, but lists %d", mode, counts[mode], hidden[mode], listed)
		}
		sum += listed
	}
	if sum == 0 {
		t.Error("no group was counted")
	}
}

func checkExports(t *testing.T, app *App, cluster fleet.Cluster) {
	var plan ops.Plan
	scaling := workersOf(t, app, "q="+cluster.Name)
	app.post(t, "operator", "/plans", form.Values{"action": scaling, "values": form.Values{"replicas": 9}}, &plan)
	members := "/clusters/" + cluster.ID + "/members.csv"
	for path, want := range map[string]string{
		"/clusters.csv?q=" + cluster.Name:     cluster.ID,
		members + "?q=workers":                cluster.Name,
		"/operations.csv?team=payments":       "payments",
		"/repairs.csv?state=pending_approval": "pending_approval",
		"/repairs/coverage.csv?team=payments": cluster.Name,
		"/connections.csv":                    "kbcloud",
		"/people.csv?q=deputy":                "Payments deputy",
		"/audit.csv?action=operation":         "operation.submit",
		"/audit.jsonl?action=operation":       `"operation.submit"`,
		"/plans/" + plan.ID + "/file":         "replicas: 9",
	} {
		// The demo moves on between two downloads.
		eventually(t, "the API's "+path+" is the page's, and holds "+want, func() bool {
			fromPage, pageHeader := readFile(t, app, "operator", path)
			fromAPI, apiHeader := readFile(t, app, "operator", "/api/v1"+path)
			for _, name := range []string{"Content-Type", "Content-Disposition"} {
				if apiHeader.Get(name) == "" || apiHeader.Get(name) != pageHeader.Get(name) {
					t.Fatalf("the %s of %s is %q, and the page's %q", name, path, apiHeader.Get(name), pageHeader.Get(name))
				}
			}
			return fromAPI == fromPage && strings.Contains(fromAPI, want)
		})
	}
	if text, _ := readFile(t, app, "outsider", "/api/v1/clusters.csv"); strings.Contains(text, cluster.ID) {
		t.Error("another team exports the cluster")
	}
	app.mustCall(t, "outsider", http.MethodGet, members, nil, http.StatusNotFound)
	app.mustCall(t, "outsider", http.MethodGet, "/plans/"+plan.ID+"/file", nil, http.StatusNotFound)
	app.mustCall(t, "member", http.MethodGet, "/people.csv", nil, http.StatusForbidden)
	app.mustCall(t, "member", http.MethodGet, "/clusters.csv?health=sleepy", nil, http.StatusUnprocessableEntity)
	app.mustCall(t, "member", http.MethodGet, "/audit.jsonl?since=yesterday", nil, http.StatusUnprocessableEntity)
}

func checkPlanTiming(t *testing.T, app *App) {
	var plan ops.Plan
	scaling := form.Values{"action": workersOf(t, app, "q=payments-api-prod-eu"), "values": form.Values{"replicas": 9}}
	app.post(t, "member", "/plans", scaling, &plan)
	path := "/plans/" + plan.ID + "/timing"
	if timing := readAPI[api.PlanTiming](t, app, "member", path); timing.Soonest.At.IsZero() || timing.Soonest.Why != "" {
		t.Errorf("without a calendar the timing is %+v", timing)
	}
	app.mustCall(t, "outsider", http.MethodGet, path, nil, http.StatusNotFound)

	opens := time.Now().UTC().AddDate(0, 0, 3).Truncate(24 * time.Hour).Add(2 * time.Hour)
	window := policies.Window{Days: []string{opens.Weekday().String()}, Start: "02:00", End: "04:00"}
	rule := policies.Rule{Name: "Nights", Calendar: policies.Calendar{Windows: []policies.Window{window}, WindowsOnly: true}}
	ask(t, app, "admin", paymentsPolicy, form.Values{"rules": []policies.Rule{rule}})
	eventually(t, "the plan would wait for the window", func() bool {
		timing := readAPI[api.PlanTiming](t, app, "member", path)
		return timing.Soonest.Reason == ops.WaitWindow && timing.Soonest.At.Equal(opens) && timing.InWindow.At.Equal(opens)
	})
}

func checkWriteStop(t *testing.T, app *App) {
	reason := api.SwitchRequest{Reason: "A drill"}
	wantStopped := func(want bool) {
		t.Helper()
		status := readAPI[api.WriteStatus](t, app, "viewer", "/writes")
		released := readAPI[api.FleetGuardrails](t, app, "viewer", "/repairs/fleet")
		if status.Stopped != want || (released.WriteStop != nil) != want || status.Revision != released.Revision {
			t.Fatalf("got %+v and %+v, want stopped to be %v", status, released, want)
		}
	}
	app.mustCall(t, "admin", http.MethodPost, "/writes/stop", reason, http.StatusForbidden)
	app.mustCall(t, "operator", http.MethodPost, "/writes/stop", nil, http.StatusUnprocessableEntity)
	wantStopped(false)
	for _, pair := range [][2]string{{"/writes/stop", "/repairs/fleet/resume"}, {"/repairs/fleet/stop", "/writes/resume"}} {
		app.mustCall(t, "operator", http.MethodPost, pair[0], reason, http.StatusOK)
		app.mustCall(t, "admin", http.MethodPost, pair[1], nil, http.StatusForbidden)
		wantStopped(true)
		app.mustCall(t, "operator", http.MethodPost, pair[1], nil, http.StatusOK)
		wantStopped(false)
	}
}

func checkIncompletePolicyForm(t *testing.T, app *App) {
	const path = "/repairs/policy?team=payments"
	want := repairs.Policy{MaxAttempts: 4}
	app.mustCall(t, "admin", http.MethodPut, path, want, http.StatusOK)
	status := app.Call(t, "admin", http.MethodPost, path, nil, nil)
	stored := readAPI[repairs.Setting](t, app, "admin", path).Policy
	if status != http.StatusUnprocessableEntity || stored != want {
		t.Errorf("a form without its fields gave %d, and left %+v", status, stored)
	}
}
