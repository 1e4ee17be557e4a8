package rest

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
)

// fakeServer is a transport that gives every request the same answer.
type fakeServer struct {
	status   int
	header   http.Header
	cutShort bool
	requests []*http.Request
}

func (s *fakeServer) RoundTrip(request *http.Request) (*http.Response, error) {
	s.requests = append(s.requests, request)
	response := httptest.NewRecorder().Result()
	response.StatusCode = s.status
	response.Header = s.header
	if s.cutShort {
		response.Body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	return response, nil
}

func (s *fakeServer) client(config Config) *Client {
	config.BaseURL = "http://127.0.0.1"
	return New(providers.Options{Wrap: func(http.RoundTripper) http.RoundTripper { return s }}, config)
}

var write = Request{Method: http.MethodPost, Path: "/things", Body: []byte("{}")}

func TestOnlyReadsAreRetried(t *testing.T) {
	for name, tc := range map[string]struct {
		method   string
		server   fakeServer
		config   Config
		attempts int
	}{
		"a read through a failing gateway":  {"GET", fakeServer{status: 503}, Config{}, 3},
		"a write through a failing gateway": {"POST", fakeServer{status: 503}, Config{}, 1},
		"a rejected read":                   {"GET", fakeServer{status: 404}, Config{}, 1},
		"a read cut short":                  {"GET", fakeServer{status: 200, cutShort: true}, Config{}, 3},
		"a rejection cut short":             {"GET", fakeServer{status: 404, cutShort: true}, Config{}, 3},
		"a trusted rejection cut short":     {"GET", fakeServer{status: 404, cutShort: true}, Config{TrustStatus: true}, 1},
		"more attempts":                     {"GET", fakeServer{status: 502}, Config{Retry: Retry{Attempts: 4}}, 4},
		"a wait that is too long": {
			"GET", fakeServer{status: 503, header: http.Header{"Retry-After": {"60"}}}, Config{Retry: Retry{MaxWait: 10 * time.Second}}, 1,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, err := tc.server.client(tc.config).Do(t.Context(), Request{Method: tc.method})
			if err == nil || len(tc.server.requests) != tc.attempts {
				t.Errorf("%s: %v after %d attempts, want %d", name, err, len(tc.server.requests), tc.attempts)
			}
		})
	}
}

func TestNothingIsSentWhileThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fakeServer{status: http.StatusTooManyRequests, header: http.Header{"Retry-After": {"30"}}}
		c := server.client(Config{Throttle: Throttle{Default: time.Second}})
		_, _ = c.Get(t.Context(), "/")
		server.status = http.StatusOK

		time.Sleep(20 * time.Second)
		_, err := c.Do(t.Context(), write)
		if ErrorOf(err).RetryAfter != 10*time.Second || len(server.requests) != 1 {
			t.Errorf("while throttled: %+v after %d requests", ErrorOf(err), len(server.requests))
		}
		time.Sleep(10 * time.Second)
		if _, err := c.Do(t.Context(), write); err != nil {
			t.Errorf("after the wait: %v", err)
		}
	})
}

func TestWriteOutcome(t *testing.T) {
	for status, want := range map[int]struct {
		state ops.State
		wait  time.Duration
	}{
		http.StatusBadRequest:          {ops.StateFailed, 0},
		http.StatusTooManyRequests:     {ops.StateRunning, time.Minute},
		http.StatusRequestTimeout:      {ops.StateRunning, 0},
		http.StatusInternalServerError: {ops.StateRunning, 0},
	} {
		server := &fakeServer{status: status}
		_, err := server.client(Config{}).Do(t.Context(), write)
		outcome := WriteOutcome(err, time.Minute)
		progress, wait := providers.ProgressOf(outcome)
		if progress.State != want.state || wait != want.wait {
			t.Errorf("%d leaves the operation %s for %s", status, progress.State, wait)
		}
		mayHaveHappened := want.state == ops.StateRunning && want.wait == 0
		if errors.Is(outcome, err) != mayHaveHappened {
			t.Errorf("%d gives %#v", status, outcome)
		}
	}
}

func TestARequestThatCannotBeSignedIsNotSent(t *testing.T) {
	server := &fakeServer{status: http.StatusOK}
	noKey := errors.New("no key")
	c := server.client(Config{Sign: func(*http.Request, []byte) error { return noKey }})
	_, err := c.Do(t.Context(), write)
	_, blocked := errors.AsType[*providers.Blocked](err)
	if !blocked || !errors.Is(err, noKey) || len(server.requests) != 0 {
		t.Errorf("got %v after %d requests", err, len(server.requests))
	}
}

func TestTheVendorsErrorIsShownWithoutItsSecret(t *testing.T) {
	server := &fakeServer{status: http.StatusBadRequest}
	c := server.client(Config{ParseError: func(e *Error, _ *http.Request, _ Answer) {
		e.Kind = apperr.Invalid
		e.Message = "swordfish is too short"
	}})
	_, err := c.Do(t.Context(), write)
	err = Redact(err, "swordfish", "the password")
	if apperr.CodeOf(err) != apperr.Invalid || !strings.HasPrefix(err.Error(), "the password") {
		t.Errorf("got %v", err)
	}
}

func TestTheClockFollowsTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ahead := time.Now().Add(time.Hour)
		server := &fakeServer{status: http.StatusOK, header: http.Header{"Date": {ahead.UTC().Format(http.TimeFormat)}}}
		c := server.client(Config{})
		if _, err := c.Get(t.Context(), "/"); err != nil || !c.Clock.Now().Equal(ahead) {
			t.Errorf("got %v, and the time %s", err, c.Clock.Now())
		}
	})
}
