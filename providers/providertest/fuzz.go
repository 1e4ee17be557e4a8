package providertest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
)

// FuzzAnswers records what a simulator answers to a poll, to each form, plan and panel of Team's, and
// while change is followed. It then plays that back with one part of one answer replaced.
// The provider may refuse, but not panic or write, and what it makes must encode and must not count below zero.
func FuzzAnswers(f *testing.F, definition providers.Definition, simulator providers.Simulator, change Ask) {
	setup := InMemory(f, definition, simulator)
	setup.Poll = time.Hour
	recorded := &recorder{upstream: setup.Transport, answers: map[string][]byte{}, usedBy: map[string][]int{}}
	uses := usesOf(Open(f, setup), change)

	setup.Poll = time.Millisecond
	play := func(t testing.TB, transport http.RoundTripper, use int) {
		setup.Transport = transport
		provider, err := setup.Provider()
		if err != nil {
			t.Fatal(err)
		}
		uses[use](t, provider)
	}
	for recorded.use = range uses {
		play(f, recorded, recorded.use)
	}
	for i := range max(len(recorded.calls), len(oddValues)) {
		f.Add(uint8(i), uint8(i), uint16(7*i), []byte(oddValues[i%len(oddValues)]))
	}
	f.Fuzz(func(t *testing.T, whichCall, whichUse uint8, whichPart uint16, value []byte) {
		call := recorded.calls[int(whichCall)%len(recorded.calls)]
		answer := withPart(recorded.answers[call], int(whichPart), value)
		transport := RoundTripper(func(request *http.Request) (*http.Response, error) {
			if providers.IsWrite(request) {
				t.Errorf("it sent %s %s", request.Method, request.URL)
			}
			status, body := http.StatusOK, recorded.answers[callOf(request)]
			if callOf(request) == call {
				body = answer
			} else if body == nil {
				status = http.StatusNotFound
			}
			return &http.Response{StatusCode: status, Body: io.NopCloser(bytes.NewReader(body)), Request: request}, nil
		})
		users := recorded.usedBy[call]
		play(t, transport, users[int(whichUse)%len(users)])
	})
}

var oddValues = []string{
	`null`, `-1`, `0`, `2000000000`, `1e308`,
	`""`, `"NaN"`, `"-1"`, `"{\"a\":[null]}"`,
	`true`, `[]`, `[null]`, `[{},{}]`, `{}`,
}

// withPart replaces the nth value of a JSON text, at any depth; the first is the whole.
// Changing bytes at random would seldom get past the decoder.
func withPart(text []byte, n int, value []byte) []byte {
	var starts []int
	tokens := json.NewDecoder(bytes.NewReader(text))
	for {
		rest := bytes.TrimLeft(text[tokens.InputOffset():], " \t\r\n,:")
		token, err := tokens.Token()
		if err != nil {
			break
		}
		isKey := bytes.HasPrefix(bytes.TrimSpace(text[tokens.InputOffset():]), []byte(":"))
		if !isKey && token != json.Delim(']') && token != json.Delim('}') {
			starts = append(starts, len(text)-len(rest))
		}
	}
	if len(starts) == 0 {
		return value
	}
	start := starts[n%len(starts)]
	var old json.RawMessage
	_ = json.NewDecoder(bytes.NewReader(text[start:])).Decode(&old) // it was read above
	return slices.Concat(text[:start], value, text[start+len(old):])
}

// usesOf lists the ways in which Watchbill reads from a provider.
func usesOf(c *Conn, change Ask) []func(testing.TB, providers.Provider) {
	uses := []func(testing.TB, providers.Provider){pollOnce}
	for _, ask := range append(offered(c), change) {
		request := c.Request(ask)
		values := received(ask.Values)
		uses = append(uses, func(t testing.TB, p providers.Provider) {
			if f, draft, err := providers.Fill(t.Context(), p, request, values); err == nil {
				proposal, _ := providers.Propose(t.Context(), f, draft)
				providers.JSON([]any{f, draft.Preview, proposal})
			}
		})
	}
	for _, ask := range panels(c) {
		request := c.Request(ask.Ask)
		uses = append(uses, func(t testing.TB, p providers.Provider) {
			panel, _ := p.(providers.Paneler).Panel(t.Context(), request)
			providers.JSON(panel)
		})
	}
	op := c.Apply(change)
	return append(uses, func(t testing.TB, p providers.Provider) {
		progress, _ := p.Follow(t.Context(), providers.Job{Plan: op.Job().Plan, Run: new(stored(op.Run))})
		providers.JSON(progress)
	})
}

// firstPoll is a sink that ends the watch at its first report.
type firstPoll struct {
	*Sink
	end func()
}

func (s firstPoll) Report(string, error) { s.end() }

func pollOnce(t testing.TB, p providers.Provider) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sink := firstPoll{&Sink{}, cancel}
	p.Watch(ctx, sink)
	sink.Dump()
	for _, cluster := range sink.Clusters() {
		p.Actions(cluster)
		hasNegativeUsage := slices.ContainsFunc(cluster.Usage.Meters(), func(m fleet.Meter) bool { return m.Used < 0 })
		if cluster.Key == "" || cluster.Desired < 0 || hasNegativeUsage {
			t.Errorf("it mirrored %s", providers.JSON(cluster.Cluster))
		}
	}
}

// recorder is a transport that keeps the successful answers that pass through it.
type recorder struct {
	upstream http.RoundTripper
	use      int // the one that is being recorded

	mu      sync.Mutex
	calls   []string
	answers map[string][]byte
	usedBy  map[string][]int
}

// callOf leaves out the parts of a query that hold the time of asking.
func callOf(request *http.Request) string {
	query := request.URL.Query()
	for _, key := range []string{"start", "end", "startTime", "endTime"} {
		query.Del(key)
	}
	return request.Method + " " + request.URL.Path + "?" + query.Encode()
}

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.upstream.RoundTrip(request)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))

	r.mu.Lock()
	defer r.mu.Unlock()
	call := callOf(request)
	if r.answers[call] == nil {
		r.calls = append(r.calls, call)
		r.answers[call] = body
	}
	if !slices.Contains(r.usedBy[call], r.use) {
		r.usedBy[call] = append(r.usedBy[call], r.use)
	}
	return response, err
}
