package web_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a-h/templ"
	"github.com/gorilla/websocket"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/views"
	"example.com/watchbill/web"
)

// board is a live page of named rows for each team, behind a guard that takes the caller from a header.
type board struct {
	server *web.Server
	url    string

	mu      sync.Mutex
	rows    map[string]map[string]string
	teamOf  map[string]string
	renders map[string]int
	failure error
}

func newBoard(t testing.TB) *board {
	b := &board{
		rows:    map[string]map[string]string{"red": {"a": "one", "b": "two"}, "blue": {"a": "sky"}},
		teamOf:  map[string]string{"ann": "red", "bob": "red", "eve": "blue"},
		renders: map[string]int{},
	}
	b.server = web.New(web.Options{
		BasePath: "/console/", Routes: b.Routes(), Guards: []web.Guard{b.guard}, Log: slog.New(slog.DiscardHandler),
	})
	listener := httptest.NewServer(b.server)
	t.Cleanup(listener.Close)
	t.Cleanup(b.server.Close)
	b.url = listener.URL + "/console"
	return b
}

func (b *board) Routes() []handlers.Route {
	live := &handlers.Live{View: b.view, On: []pubsub.Topic{pubsub.TopicCluster}}
	return []handlers.Route{{Method: http.MethodGet, Path: "/board", Live: live}}
}

func (b *board) guard(_ handlers.Route, next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		person := c.Request().Header.Get("Person")
		recheck := func(context.Context) (auth.Caller, error) {
			b.mu.Lock()
			defer b.mu.Unlock()
			if b.teamOf[person] == "" {
				return auth.Caller{}, apperr.Errorf(apperr.Unauthenticated, "Signed out.")
			}
			scope := auth.Scope{Roles: map[string]auth.Role{b.teamOf[person]: auth.RoleViewer}}
			return auth.Caller{Actor: auth.Actor{ID: person, Name: person}, Scope: scope}, nil
		}
		if caller, err := recheck(c.Request().Context()); err == nil {
			handlers.SetCaller(c, caller, recheck)
		}
		return next(c)
	}
}

func liveElement(id string, content ...templ.Component) templ.Component {
	element := templ.Join(templ.Raw(`<div id="`+id+`">`), templ.Join(content...), templ.Raw("</div>"))
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		return views.Live().Render(templ.WithChildren(ctx, element), w)
	})
}

func (b *board) view(_ context.Context, r handlers.Request) (views.Page, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	team := r.Caller.Teams()[0]
	b.renders[team]++
	var rows []templ.Component
	for _, id := range slices.Sorted(maps.Keys(b.rows[team])) {
		rows = append(rows, liveElement(id, templ.Raw(b.rows[team][id]+r.Caller.Name)))
	}
	return views.Page{Title: "Board", Body: liveElement("rows", rows...)}, b.failure
}

func (b *board) change(edit func(), events ...pubsub.Event) {
	b.mu.Lock()
	edit()
	b.mu.Unlock()
	b.server.Publish(events...)
}

func (b *board) set(team, id, text string) {
	b.change(func() { b.rows[team][id] = text }, pubsub.Event{Topic: pubsub.TopicCluster, ID: id, Team: team})
}

func (b *board) dial(t testing.TB, query string, header http.Header) (*websocket.Conn, int) {
	t.Helper()
	conn, answer, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(b.url, "http")+"/ws?"+query, header)
	if answer == nil {
		t.Fatal(err)
		return nil, 0
	}
	_ = answer.Body.Close()
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	}
	return conn, answer.StatusCode
}

type received struct {
	Type, View, Problem, ID string
	HTML                    []string
}

// watch opens the board's socket and returns it with the state that it was sent first.
func (b *board) watch(t testing.TB, person string) (*websocket.Conn, string) {
	t.Helper()
	conn, _ := b.dial(t, "view="+url.QueryEscape("/console/board"), http.Header{"Person": {person}})
	return conn, nextHTML(t, conn)
}

func next(t testing.TB, conn *websocket.Conn, wanted func(received) bool) received {
	t.Helper()
	for {
		var message received
		if err := conn.ReadJSON(&message); err != nil {
			t.Fatal(err)
		}
		if wanted(message) {
			return message
		}
	}
}

func isPage(message received) bool { return message.View != "" }

func nextHTML(t testing.TB, conn *websocket.Conn) string {
	t.Helper()
	return strings.Join(next(t, conn, isPage).HTML, "")
}

func TestViewersGetTheStateThenOnlyWhatDiffers(t *testing.T) {
	b := newBoard(t)
	conn, first := b.watch(t, "ann")
	if want := `<div id="rows"><div id="a">one</div><div id="b">two</div></div>`; first != want {
		t.Errorf("the first state is %s, want %s", first, want)
	}
	b.set("red", "b", "changed")
	if got, want := nextHTML(t, conn), `<div id="b">changed</div>`; got != want {
		t.Errorf("a changed row sent %s, want %s", got, want)
	}
	b.set("red", "c", "new")
	if got := nextHTML(t, conn); !strings.HasPrefix(got, `<div id="rows">`) || !strings.Contains(got, "new") {
		t.Errorf("a new row sent %s, want its list", got)
	}
	if _, late := b.watch(t, "bob"); !strings.Contains(late, "changed") || !strings.Contains(late, "one") {
		t.Errorf("a late viewer got %s, want the whole current state", late)
	}
}

func TestAScopeSharesOneRenderingAndOtherTeamsAreLeftAlone(t *testing.T) {
	b := newBoard(t)
	ann, _ := b.watch(t, "ann")
	bob, _ := b.watch(t, "bob")
	if _, state := b.watch(t, "eve"); strings.Contains(state, "one") {
		t.Errorf("another team was sent %s", state)
	}
	b.set("red", "a", "changed")
	if first, second := nextHTML(t, ann), nextHTML(t, bob); first != second {
		t.Errorf("one scope got %s and %s", first, second)
	}
	b.server.Close()
	if want := map[string]int{"red": 2, "blue": 1}; !maps.Equal(b.renders, want) {
		t.Errorf("renders = %v, want %v", b.renders, want)
	}
}

func TestABurstIsCoalescedAndEndsOnTheNewestState(t *testing.T) {
	b := newBoard(t)
	conn, _ := b.watch(t, "ann")
	start := time.Now()
	for i := range 500 {
		b.set("red", "a", fmt.Sprint("step ", i))
		time.Sleep(100 * time.Microsecond)
	}
	next(t, conn, func(m received) bool { return strings.Contains(strings.Join(m.HTML, ""), "step 499") })
	b.server.Close()
	if most := 2 + int(time.Since(start)/(250*time.Millisecond)); b.renders["red"] > most {
		t.Errorf("rendered %d times, want at most %d", b.renders["red"], most)
	}
}

func TestRightsAreCheckedBeforeEachPush(t *testing.T) {
	for team, code := range map[string]int{"": 4401, "blue": 4403} {
		b := newBoard(t)
		conn, _ := b.watch(t, "ann")
		b.change(func() { b.teamOf["ann"] = team })
		b.set("red", "a", "after she left")
		for {
			_, message, err := conn.ReadMessage()
			if strings.Contains(string(message), "after she left") {
				t.Fatalf("was sent %s", message)
			}
			if websocket.IsCloseError(err, code) {
				break
			} else if err != nil {
				t.Fatalf("ended with %v, want close code %d", err, code)
			}
		}
	}
}

func TestAViewThatFailsSaysSoAndRecovers(t *testing.T) {
	b := newBoard(t)
	conn, _ := b.watch(t, "ann")
	b.change(func() { b.failure = errors.New("disk says no") }, pubsub.Event{Topic: pubsub.TopicCluster, Team: "red"})
	if got := next(t, conn, isPage).Problem; got == "" || strings.Contains(got, "disk") {
		t.Errorf("the problem is %q, want one without the internal cause", got)
	}
	b.change(func() { b.failure = nil })
	if got := next(t, conn, isPage); got.Problem != "" || len(got.HTML) == 0 {
		t.Errorf("after the failure came %+v, want the whole state", got)
	}
}

func TestAViewerThatNeverReadsBlocksNobody(t *testing.T) {
	b := newBoard(t)
	b.watch(t, "ann")
	bob, _ := b.watch(t, "bob")
	for i := range 4 { // more than a socket's buffers hold
		b.set("red", "a", fmt.Sprint("round", i, strings.Repeat("x", 2<<20)))
		if got := nextHTML(t, bob); !strings.Contains(got, fmt.Sprint("round", i)) {
			t.Fatalf("round %d did not arrive", i)
		}
	}
}

func TestProgramsGetTheirOwnTeamsEvents(t *testing.T) {
	b := newBoard(t)
	conn, _ := b.dial(t, "format=json", http.Header{"Person": {"eve"}})
	next(t, conn, func(m received) bool { return m.Type == "hello" })
	b.server.Publish(
		pubsub.Event{Topic: pubsub.TopicCluster, ID: "theirs", Team: "red"},
		pubsub.Event{Topic: pubsub.TopicCluster, ID: "unowned"},
		pubsub.Event{Topic: pubsub.TopicAccess, ID: "ann", Team: "blue"},
		pubsub.Event{Topic: pubsub.TopicOperation, ID: "ours", Team: "blue"},
	)
	if got := next(t, conn, func(m received) bool { return m.ID != "" }); got.ID != "ours" || got.Type != "operation" {
		t.Errorf("the first event is %+v, want the team's own operation", got)
	}
}

func TestTheSocketRefuses(t *testing.T) {
	b := newBoard(t)
	ann := http.Header{"Person": {"ann"}}
	for name, test := range map[string]struct {
		query  string
		header http.Header
		want   int
	}{
		"the signed-out":   {"view=/board", nil, http.StatusUnauthorized},
		"another site":     {"view=/board", http.Header{"Person": {"ann"}, "Origin": {"https://elsewhere.example"}}, http.StatusForbidden},
		"an unknown page":  {"view=/nowhere", ann, http.StatusNotFound},
		"a page not live":  {"view=/ws", ann, http.StatusNotFound},
		"a huge address":   {"view=/board?" + strings.Repeat("x", 3000), ann, http.StatusUnprocessableEntity},
		"a strange format": {"format=xml", ann, http.StatusUnprocessableEntity},
	} {
		if _, got := b.dial(t, test.query, test.header); got != test.want {
			t.Errorf("%s: status %d, want %d", name, got, test.want)
		}
	}
}

func TestEveryLinkKeepsToTheSubPath(t *testing.T) {
	b := newBoard(t)
	for _, path := range []string{"/console/board", "/board"} { // a proxy may strip it
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
		answer := httptest.NewRecorder()
		b.server.ServeHTTP(answer, request)
		if got, want := answer.Header().Get("Location"), "/console/signin?next=%2Fboard"; got != want {
			t.Errorf("the signed-out go to %q, want %q", got, want)
		}
		request.Header.Set("Person", "ann")
		answer = httptest.NewRecorder()
		b.server.ServeHTTP(answer, request)
		page := answer.Body.String()
		if links := strings.Count(page, `="/`) - strings.Count(page, `data-view="/`); links == 0 || links != strings.Count(page, `="/console/`) {
			t.Errorf("not every link of %s is under the sub-path: %s", path, page)
		}
	}
}

// BenchmarkPush times one change until the last viewer has it.
func BenchmarkPush(bench *testing.B) {
	for _, viewers := range []int{1, 1000, 5000} {
		bench.Run(fmt.Sprint(viewers, " viewers"), func(bench *testing.B) {
			b := newBoard(bench)
			conns := make([]*websocket.Conn, viewers)
			for i := range conns {
				conns[i], _ = b.watch(bench, "ann")
			}
			var took time.Duration
			for i := 0; bench.Loop(); i++ {
				time.Sleep(300 * time.Millisecond)
				start := time.Now()
				b.set("red", "a", fmt.Sprint(i))
				for _, conn := range conns {
					nextHTML(bench, conn)
				}
				took += time.Since(start)
			}
			bench.ReportMetric(float64(took)/float64(bench.N), "ns/op")
		})
	}
}
