package kube_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/providers/kube"
)

// inMemory lets a test run on synctest's clock.
type inMemory http.HandlerFunc

func (handle inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	handle(answer, r)
	return answer.Result(), nil
}

func answeredBy(t *testing.T, handler inMemory) *kube.Client {
	client, err := kube.New(kube.Config{
		KubeconfigData: kubeconfig("http://127.0.0.1", ""), WrapTransport: func(http.RoundTripper) http.RoundTripper { return handler },
	})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestReadWaitsAsLongAsTheServerAsks(t *testing.T) {
	for name, test := range map[string]struct {
		code, refusals, sent int
		retryAfter           string
		took                 time.Duration
	}{
		"a cache that is filling":  {http.StatusTooManyRequests, 2, 3, "2", 4 * time.Second},
		"a server that is leaving": {http.StatusServiceUnavailable, 1, 2, "5", 5 * time.Second},
		"a 429 that names no time": {http.StatusTooManyRequests, 1, 2, "", time.Second},
		"a plain failure":          {http.StatusInternalServerError, 9, 1, "", 0},
		"a refusal":                {http.StatusForbidden, 9, 1, "1", 0},
		"no end to it":             {http.StatusTooManyRequests, 99, 11, "1", 10 * time.Second},
		"a wait past the deadline": {http.StatusTooManyRequests, 9, 1, "25", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			sent, start := 0, time.Now()
			client := answeredBy(t, func(w http.ResponseWriter, _ *http.Request) {
				sent++
				if sent <= test.refusals {
					w.Header().Set("Retry-After", test.retryAfter)
					w.WriteHeader(test.code)
				}
				fmt.Fprint(w, `{"items":[]}`)
			})
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			_, err := kube.All[kube.Object](ctx, client, widgets, kube.Query{})
			if sent != test.sent || time.Since(start) != test.took || (kube.Code(err) == test.code) != (sent <= test.refusals) {
				t.Errorf("%s: sent %d times in %s, and ended with %v", name, sent, time.Since(start), err)
			}
		})
	}
}

// follow gives the queries that Follow sent before it ended or saw a change.
func follow(t *testing.T, handler inMemory) (queries []string, err error) {
	client := answeredBy(t, func(w http.ResponseWriter, r *http.Request) {
		queries = append(queries, r.URL.RawQuery)
		if len(queries) > 20 {
			t.Fatalf("it goes on and on: %q", queries)
		}
		handler(w, r)
	})
	err = kube.Follow(t.Context(), client, widgets, kube.Query{}, kube.Handler[kube.Object]{
		Replace: func(list func(func(*kube.Object) error) error) error {
			return list(func(*kube.Object) error { return nil })
		},
		Put: func(*kube.Object) error { return errChanged },
	})
	return queries, err
}

var errChanged = errors.New("changed")

func TestListingThatOutlastsItsTokenIsAskedForWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queries, err := follow(t, func(w http.ResponseWriter, r *http.Request) {
			switch query := r.URL.Query(); {
			case query.Has("watch"):
				fmt.Fprint(w, `{"type":"ADDED","object":`+widget("a", "6")+`}`)
			case query.Has("continue"):
				w.WriteHeader(http.StatusGone)
			case query.Has("limit"):
				fmt.Fprint(w, `{"items":[],"metadata":{"continue":"p2"}}`)
			default:
				fmt.Fprint(w, `{"items":[],"metadata":{"resourceVersion":"5"}}`)
			}
		})
		if !errors.Is(err, errChanged) || len(queries) != 4 {
			t.Errorf("ended with %v after %q", err, queries)
		}
	})
}

func TestWatchThatCannotWorkIsAnError(t *testing.T) {
	for answer, want := range map[string]string{
		``:                                "ends every watch at once",
		`["an array"]`:                    "cannot unmarshal",
		`{"type":"BOOKMARK","object":{}}`: "no resource version",
		`{"type":"ERROR","object":{}}`:    "ended the watch",
		`{"type":"ADDED","object":` + widget("", "6") + `}`:  "without a name",
		`{"type":"MOVED","object":` + widget("a", "6") + `}`: `"MOVED"`,
	} {
		synctest.Test(t, func(t *testing.T) {
			_, err := follow(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Query().Has("watch") {
					fmt.Fprint(w, answer)
				} else {
					fmt.Fprint(w, `{"items":[],"metadata":{"resourceVersion":"5"}}`)
				}
			})
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", answer, err, want)
			}
		})
	}
}
