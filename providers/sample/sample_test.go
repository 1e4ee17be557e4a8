package sample_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/providers/sample"
)

type record struct {
	ID      string
	Size    int
	Created time.Time `json:"createdAt"`
	Status  struct{ Phase, Reason string }
	Labels  map[string]string
	Tags    []struct{ Key, Value string }
	Parent  *record
}

var listing = sample.Call{
	Title: "Records", Path: "/teams/{team}/records", Records: "items[]",
	Needs: []string{"id", "status.phase"}, Values: sample.Values{"status.phase": sample.OneOf("Running")},
}

// answer plays an adapter that gets the body.
func answer(ctx context.Context, s *sample.Sampler, body string) {
	s.Try(ctx, func(ctx context.Context) error {
		const path = "/teams/payments/records?page=1"
		sample.Answered(ctx, path, []byte(body), 200, nil)
		sample.DecodedInto(ctx, path, &[]record{}, "items")
		return nil
	})
}

func compare(t *testing.T, call sample.Call, body string) sample.Result {
	s := sample.New([]sample.Call{call})
	answer(t.Context(), s, body)
	return s.Results()[0]
}

func words(r sample.Result) string {
	var all []string
	for _, d := range r.Differences {
		all = append(all, strings.TrimSpace(d.Problem+" "+d.Detail))
	}
	for _, note := range r.Unseen {
		all = append(all, "Unseen: "+note)
	}
	return strings.Join(all, " ")
}

func TestEachDifferenceIsNamed(t *testing.T) {
	const good = `"id": "a", "status": {"phase": "Running"}`
	items := func(records string) string { return `{"items": [{` + records + `}]}` }
	for body, want := range map[string]string{
		items(good): "",
		items(good + `, "size": null, "extra": 1, "parent": {"id": 7}`): "",
		items(`"ID": "a", "Status": {"PHASE": "Running"}`):              "",

		items(`"status": {"phase": "Running"}`):             "items[].id is absent.",
		items(`"id": null, "status": {"phase": "Running"}`): "items[].id is absent.",
		items(`"id": "a"`):                                  "items[].status is absent.",
		items(good + `}, {"id": "b", "status": {}`):         "items[].status.phase is absent from some records. 1 of 2 have it.",
		items(good + `, "size": 1.5`):                       "items[].size has the type number, where Watchbill expects integer.",
		items(good + `, "createdAt": "today"`):              "items[].createdAt has the type string, where Watchbill expects RFC 3339 time.",
		items(good + `, "labels": {"mine": 1}`):             "items[].labels.* has the type number, where Watchbill expects string.",
		items(`"id": "a", "status": "Running"`):             "items[].status has the type string, where Watchbill expects object.",

		items(`"id": "a", "status": {"phase": "Idle"}`): `items[].status.phase has a value that Watchbill does not know. It holds ["Idle"].`,

		`{"items": []}`:   "Unseen: The list is empty.",
		`{"items": null}`: "Unseen: The list is empty.",
		`{}`:              "items is absent.",
		`null`:            "The answer is null.",
		`[]`:              "The answer has the type list, where Watchbill expects object.",
		`<html>`:          "The answer is not JSON.",
	} {
		if got := words(compare(t, listing, body)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestAListThatMayBeLeftOutIsNotTakenForOneThatWasRenamed(t *testing.T) {
	call := listing
	call.MayOmit = true
	for body, want := range map[string]string{`{"total": 0}`: "Unseen: No answer held items.", `{"rows": [{}]}`: "items is absent."} {
		if got := words(compare(t, call, body)); got != want {
			t.Errorf("%s: %s", body, got)
		}
	}
}

func TestTheShapeNamesFieldsButNoKeysOfUsers(t *testing.T) {
	result := compare(t, listing, `{"items": [{
		"id": "orders", "status": {"phase": "Running", "mine": true}, "labels": {"owner": "x"}, "tags": [{"owner": "x"}],
		"newField": {"owner": "x"}, "Orders": 1, "db.example.com": 1, "c81f03ab": 1
	}]}`)
	want := map[string]string{
		".": "object", "items": "list", "items[]": "object", "items[].id": "string",
		"items[].size": "not seen", "items[].createdAt": "not seen", "items[].parent": "not seen",
		"items[].status": "object", "items[].status.phase": "string", "items[].status.reason": "not seen",
		"items[].status.*": "boolean, not read",
		"items[].labels":   "object", "items[].labels.*": "string",
		"items[].tags": "list", "items[].tags[]": "object", "items[].tags[].key": "not seen", "items[].tags[].value": "not seen",
		"items[].tags[].*": "string, not read",
		"items[].newField": "object, not read", "items[].*": "number, not read",
	}
	if !maps.Equal(result.Shape, want) {
		t.Errorf("got %v", result.Shape)
	}
}

func TestFailedCalls(t *testing.T) {
	secret := errors.New("hunter2")
	for _, c := range []struct {
		status             int
		without            string
		answered, returned error
		want               string
	}{
		{404, "", secret, secret, "The call, or something that it names, is missing (404). hunter2"},
		{403, "", secret, nil, "The call is refused (403). hunter2"},
		{403, "It is not needed.", secret, nil, "Unseen: The call is refused (403). It is not needed."},
		{500, "It is not needed.", secret, secret, "The call fails (500). hunter2"},
		{0, "", secret, secret, "There was no answer that could be read. hunter2"},
		{200, "", nil, secret, "Watchbill cannot use the answer. hunter2"},
	} {
		s := sample.New([]sample.Call{{Path: "/{any}"}, {Path: "/user", Without: c.without}})
		s.Try(t.Context(), func(ctx context.Context) error {
			sample.Answered(ctx, "/user", []byte(`{}`), c.status, c.answered)
			return c.returned
		})
		result := s.Results()[1]
		if encoded, _ := json.Marshal(result); words(result) != c.want || strings.Contains(string(encoded), "hunter2") {
			t.Errorf("got %q, want %q; reported as %s", words(result), c.want, encoded)
		}
	}
}

func TestWhatWasNotReadDoesNotPass(t *testing.T) {
	calls := []sample.Call{listing, {Path: "/backups/{id}", Unsampled: "No backup was found."}}
	expired, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	for want, run := range map[string]func(*sample.Sampler){
		"No backup was found.":                     func(s *sample.Sampler) { answer(t.Context(), s, `{}`) },
		"The time ran out; --timeout allows more.": func(s *sample.Sampler) { answer(expired, s, `{}`) },
		"The first call failed, so no more were made.": func(s *sample.Sampler) {
			for _, path := range []string{"/teams/a/records", "/backups/1"} {
				s.Try(t.Context(), func(ctx context.Context) error {
					sample.Answered(ctx, path, nil, 401, context.Canceled)
					return context.Canceled
				})
			}
		},
	} {
		s := sample.New(calls)
		run(s)
		if got := s.Results()[1].Unseen; !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACallThatIsNotListedKeepsItsPathToItself(t *testing.T) {
	s := sample.New(nil)
	answer(t.Context(), s, `{"items": []}`)
	encoded, _ := json.Marshal(s.Results())
	if !strings.Contains(string(encoded), "Other calls") || strings.Contains(string(encoded), "payments") {
		t.Errorf("got %s", encoded)
	}
}
