package faults_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/watchbill/providers/faults"
)

type fakeServer struct {
	faults.Injector
	acted int
}

// answer gives the status and the body, or "dropped".
func (s *fakeServer) answer(r *http.Request) (answer string) {
	act := func(w http.ResponseWriter, _ *http.Request) {
		s.acted++
		fmt.Fprint(w, "done")
	}
	writeError := func(w http.ResponseWriter, _ *http.Request, f faults.Fault) {
		w.WriteHeader(f.Status)
		fmt.Fprint(w, f.Message)
	}
	defer func() {
		err, _ := recover().(error)
		if err != nil {
			answer = "dropped"
		}
	}()
	w := httptest.NewRecorder()
	s.WithFaults(http.HandlerFunc(act), writeError).ServeHTTP(w, r)
	return fmt.Sprint(w.Code, " ", w.Body)
}

func request() *http.Request {
	return httptest.NewRequest(http.MethodPost, "/v1/jobs/7/run?dry", nil)
}

func TestEffects(t *testing.T) {
	for name, tc := range map[string]struct {
		fault  faults.Fault
		answer string
		acted  int
	}{
		"refused":              {faults.Fault{Status: 503, Message: "down"}, "503 down", 0},
		"refused after acting": {faults.Fault{Status: 500, Message: "oops", AfterActing: true}, "500 oops", 1},
		"request lost":         {faults.Fault{Drop: true}, "dropped", 0},
		"answer lost":          {faults.Fault{Drop: true, AfterActing: true}, "dropped", 1},
		"rewritten":            {faults.Fault{Rewrite: bytes.ToUpper}, "200 DONE", 1},
		"never acts twice":     {faults.Fault{AfterActing: true}, "200 done", 1},
	} {
		var s fakeServer
		s.Inject(tc.fault)
		answer := s.answer(request())
		if answer != tc.answer || s.acted != tc.acted {
			t.Errorf("%s: answered %q and acted %d times, want %q and %d", name, answer, s.acted, tc.answer, tc.acted)
		}
	}
}

func TestConditions(t *testing.T) {
	for name, tc := range map[string]struct {
		fault   faults.Fault
		matches bool
	}{
		"none":              {faults.Fault{}, true},
		"method":            {faults.Fault{Method: http.MethodPost}, true},
		"other method":      {faults.Fault{Method: http.MethodGet}, false},
		"whole path":        {faults.Fault{Path: "/v1/jobs/7/run"}, true},
		"end of the path":   {faults.Fault{Path: "jobs/*/run"}, true},
		"start of the path": {faults.Fault{Path: "/v1/jobs/*"}, false},
		"part of a segment": {faults.Fault{Path: "un"}, false},
		"longer path":       {faults.Fault{Path: "/a/b/v1/jobs/7/run"}, false},
		"query":             {faults.Fault{Query: "dry"}, true},
		"other query":       {faults.Fault{Query: "page"}, false},
		"function":          {faults.Fault{Match: func(*http.Request) bool { return false }}, false},
	} {
		var s fakeServer
		tc.fault.Drop = true
		s.Inject(tc.fault)
		matched := s.answer(request()) == "dropped"
		if matched != tc.matches {
			t.Errorf("%s: matched is %v", name, matched)
		}
	}
}

func TestFaultsApplyInOrderUntilUsedUpOrCleared(t *testing.T) {
	var s fakeServer
	s.Inject(faults.Fault{Skip: 1, Times: 2, Status: 429, Message: "wait"})
	s.Inject(faults.Fault{Drop: true})
	var got []string
	for range 5 {
		got = append(got, s.answer(request()))
	}
	s.ClearFaults()
	got = append(got, s.answer(request()))
	want := []string{"dropped", "429 wait", "429 wait", "dropped", "dropped", "200 done"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADelayedRequestActsOnlyIfItsClientWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s fakeServer
		s.Inject(faults.Fault{Delay: time.Minute})
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		s.answer(request().WithContext(impatient))
		if s.acted != 0 {
			t.Error("acted after the client had left")
		}
		s.answer(request())
		if s.acted != 1 {
			t.Error("did not act after the delay")
		}
	})
}
