package kube_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/watchbill/providers/kube"
)

var widgets = kube.Resource{Group: "example.com", Version: "v1", Plural: "widgets"}

func kubeconfig(server, user string) []byte {
	return fmt.Appendf(nil, `
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q}}]
users: [{name: test, user: {%s}}]`, server, user)
}

func serve(t *testing.T, handler http.HandlerFunc) (*kube.Client, *httptest.Server) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := kube.New(kube.Config{KubeconfigData: kubeconfig(server.URL, "")})
	if err != nil {
		t.Fatal(err)
	}
	return client, server
}

func widget(name, version string) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"resourceVersion":%q}}`, name, version)
}

func TestFollowPagesResumesAndListsAgainAfterExpiry(t *testing.T) {
	script := []struct{ query, answer string }{
		{"limit=500&resourceVersion=0", `{"items":[` + widget("a", "1") + `],"metadata":{"continue":"p2"}}`},
		{"continue=p2&limit=500", `{"metadata":{"resourceVersion":"5"},"items":[` + widget("b", "2") + `]}`},
		{"resourceVersion=5&", `{"type":"DELETED","object":` + widget("a", "6") + `}{"type":"BOOKMARK","object":` + widget("", "9") + `}`},
		{"resourceVersion=9&", `{"type":"ERROR","object":{"code":410,"message":"too old"}}`},
		{"limit=500", `{"items":null,"metadata":{"resourceVersion":"20"}}`},
		{"resourceVersion=20&", `{"type":"ADDED","object":` + widget("last", "21") + `}`},
	}
	var next atomic.Int32
	client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		step := script[next.Add(1)-1]
		if !strings.Contains(r.URL.RawQuery, step.query) {
			t.Errorf("query %q, want %q in it", r.URL.RawQuery, step.query)
		}
		fmt.Fprint(w, step.answer)
	})
	var got []string
	stop := errors.New("stop")
	note := func(what string) error {
		got = append(got, what)
		if what == "put last" {
			return stop
		}
		return nil
	}
	put := func(o *kube.Object) error { return note("put " + o.Metadata.Name) }
	err := kube.Follow(t.Context(), client, widgets, kube.Query{Cached: true}, kube.Handler[kube.Object]{
		Replace: func(list func(func(*kube.Object) error) error) error {
			return errors.Join(note("listing"), list(put), note("listed"))
		},
		Put:    put,
		Delete: func(o *kube.Object) error { return note("delete " + o.Metadata.Name) },
	})
	want := []string{"listing", "put a", "put b", "listed", "delete a", "listing", "listed", "put last"}
	if diff := cmp.Diff(want, got); diff != "" || !errors.Is(err, stop) {
		t.Errorf("ended with %v: %s", err, diff)
	}
}

func TestBrokenListingIsNeverComplete(t *testing.T) {
	for name, answer := range map[string]string{
		"empty":            ``,
		"cut in the items": `{"items":[` + widget("a", "1"),
		"cut after them":   `{"items":[]`,
		"not a list":       `{"status":"ok"}`,
		"items of no list": `{"items":{}}`,
		"a bare list":      `["items",[]]`,
		"a sign-in page":   `<html>`,
		"endless pages":    `{"items":[],"metadata":{"continue":"again"}}`,
		"a huge object":    `{"items":[` + widget(strings.Repeat("x", 40<<20), "1") + `]}`,
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
			if _, err := kube.All[kube.Object](t.Context(), client, widgets, kube.Query{}); err == nil {
				t.Error("the listing passed for complete")
			}
		})
	}
}

func TestStrayAnswerIsNeitherAnObjectNorItsAbsence(t *testing.T) {
	for _, answer := range []string{`{}`, `null`, `[]`, `{"status":"ok"}`} {
		client, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
		_, versionsErr := client.Versions(t.Context(), widgets.Group)
		_, kindsErr := client.Kinds(t.Context(), widgets.Group, widgets.Version)
		for i, err := range []error{client.Get(t.Context(), widgets.Named("n", "a"), nil), versionsErr, kindsErr} {
			if err == nil || kube.IsNotFound(err) {
				t.Errorf("%s to read %d gave %v", answer, i, err)
			}
		}
	}
}

func TestPatchKeepsZeroValuesAndReturnsWarnings(t *testing.T) {
	client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := r.URL.String() + " " + string(body)
		want := `/apis/example.com/v1/namespaces/n/widgets/a/status?dryRun=All&fieldManager=watchbill&fieldValidation=Strict ` +
			`[{"op":"add","path":"/a~1b","value":0},{"op":"remove","path":"/c"}]`
		if got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
		w.Header().Add("Warning", `299 - "class \"x\" is missing"`)
	})
	patch := []kube.PatchOp{kube.Add(kube.Pointer("a/b"), 0), kube.Remove("/c")}
	warnings, err := client.Patch(t.Context(), widgets.Named("n", "a").Status(), patch, kube.WriteOptions{DryRun: true}, nil)
	if err != nil || !cmp.Equal(warnings, []string{`class "x" is missing`}) {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestFailedWriteIsSentOnceAndSaysWhetherItMayHaveHappened(t *testing.T) {
	answer := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "0")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
		}
	}
	for name, test := range map[string]struct {
		handler    http.HandlerFunc
		notApplied bool
	}{
		"conflict":     {answer(http.StatusConflict), true},
		"throttled":    {answer(http.StatusTooManyRequests), true},
		"redirected":   {answer(http.StatusTemporaryRedirect), false},
		"server error": {answer(http.StatusInternalServerError), false},
		"lost answer":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			var sent atomic.Int32
			client, _ := serve(t, func(w http.ResponseWriter, r *http.Request) { sent.Add(1); test.handler(w, r) })
			err := client.Delete(t.Context(), widgets.Named("n", "a"), kube.DeleteOptions{UID: "u"})
			if err == nil || kube.NotApplied(err) != test.notApplied || sent.Load() != 1 {
				t.Errorf("sent %d times, NotApplied = %t: %v", sent.Load(), kube.NotApplied(err), err)
			}
		})
	}
	t.Run("never connected", func(t *testing.T) {
		client, _ := serve(t, answer(http.StatusOK))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := client.Delete(ctx, widgets.Named("n", "a"), kube.DeleteOptions{}); !kube.NotApplied(err) {
			t.Errorf("got %v", err)
		}
	})
}

func TestNameCannotAddressSomethingElse(t *testing.T) {
	client, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s", r.URL) })
	for _, name := range []string{"", "..", "a/status", "a%2Fb"} {
		if err := client.Delete(t.Context(), widgets.Named("n", name), kube.DeleteOptions{}); !kube.NotApplied(err) {
			t.Errorf("name %q: %v", name, err)
		}
	}
}

func TestProvidersKubeconfigMayNotUseThisMachine(t *testing.T) {
	for user, want := range map[string]string{
		`exec: {command: helper, apiVersion: client.authentication.k8s.io/v1}`: "would run a program",
		`a: &a [*a]`:             "nested deeper",
		`tokenFile: token.txt`:   "names the local file",
		`client-key: client.key`: "names the local file",
	} {
		_, err := kube.New(kube.Config{KubeconfigData: kubeconfig("https://127.0.0.1", user)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", user, err)
		}
	}
}

func TestReplacedKubeconfigIsPickedUpButNeverRedirects(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, widget(r.Header.Get("Authorization"), "1"))
	}))
	defer server.Close()
	path, saved := filepath.Join(t.TempDir(), "kubeconfig"), time.Now()
	save := func(address, token string) {
		text := strings.Replace(string(kubeconfig(address, "token: "+token)), "server:", "insecure-skip-tls-verify: true, server:", 1)
		saved = saved.Add(time.Second)
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, saved, saved)); err != nil {
			t.Fatal(err)
		}
	}
	save(server.URL, "first")
	client, err := kube.New(kube.Config{Kubeconfig: path})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ address, token, want string }{
		{server.URL, "second", "second"},
		{server.URL, "[half written", "second"},
		{server.URL + "/another", "theirs", "second"},
		{server.URL, "third", "third"},
	} {
		save(step.address, step.token)
		var echo kube.Object
		if err := client.Get(t.Context(), widgets.Named("n", "a"), &echo); err != nil || echo.Metadata.Name != "Bearer "+step.want {
			t.Errorf("after saving %q: sent %q, %v", step.token, echo.Metadata.Name, err)
		}
	}
}
