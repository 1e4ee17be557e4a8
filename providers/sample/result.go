package sample

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"example.com/watchbill/providers/jsondoc"
)

// Result is what became of one call. Its JSON is for a bug report: it holds no names, values or secrets.
type Result struct {
	Title string `json:"title"`
	Call  string `json:"call,omitempty"`
	// Differences are the ways in which the call is not as the adapter expects.
	Differences []Difference `json:"differences,omitempty"`
	// Unseen says what could not be compared, and why.
	Unseen []string `json:"unseen,omitempty"`
	// Shape has the types that the answers held, by the fields' paths.
	Shape map[string]string `json:"shape,omitempty"`
	// Reads has the path of every field that the adapter reads, for holding it against the vendor's schema.
	Reads []string `json:"-"`
}

// Difference is one way in which a call is not as the adapter expects.
type Difference struct {
	Problem string `json:"problem"`
	// Detail quotes the provider, so it is for the terminal alone.
	Detail string `json:"-"`
}

func (r *Result) differs(detail, format string, args ...any) {
	problem := fmt.Sprintf(format, args...)
	if !slices.ContainsFunc(r.Differences, func(d Difference) bool { return d.Problem == problem }) {
		r.Differences = append(r.Differences, Difference{Problem: problem, Detail: detail})
	}
}

func (r *Result) didNotSee(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.Unseen, note) {
		r.Unseen = append(r.Unseen, note)
	}
}

// Results compares the answers with what was expected. Call it once, after the last Try.
func (s *Sampler) Results() []Result {
	values := map[string]bool{}
	results := make([]Result, len(s.calls))
	for i, call := range s.calls {
		results[i] = Result{Title: call.Title, Call: http.MethodGet + " " + call.Path}
		call.observeBodies(&results[i], values)
		if !call.asked {
			results[i].didNotSee("%s", cmp.Or(s.stopped, call.Unsampled, "A call that it depends on failed."))
		}
	}
	for i, call := range s.calls {
		if len(call.expected.types) > 0 {
			results[i].Shape = map[string]string{}
			comparison{Result: &results[i], values: values}.describe(call.expected, "")
		}
		call.noteFailures(&results[i])
		results[i].Reads = call.expected.paths("")
	}
	other := Result{Title: s.unlisted.Title}
	s.unlisted.noteFailures(&other)
	if s.unlisted.asked {
		other.didNotSee("The adapter does not say what it expects of them.")
	}
	if len(other.Differences)+len(other.Unseen) > 0 {
		results = append(results, other)
	}
	return results
}

func (o *observed) noteFailures(r *Result) {
	for _, f := range o.failures {
		if f.tolerated && o.Without != "" && f.status != 0 {
			r.didNotSee("%s %s", f.problem(), o.Without)
		} else {
			r.differs(f.err.Error(), "%s", f.problem())
		}
	}
}

func (f *failure) problem() string {
	switch {
	case f.unusable, f.status/100 == 2:
		return "Watchbill cannot use the answer."
	case f.status == 0:
		return "There was no answer that could be read."
	case f.status == http.StatusUnauthorized, f.status == http.StatusForbidden:
		return fmt.Sprintf("The call is refused (%d).", f.status)
	case f.status == http.StatusNotFound, f.status == http.StatusMethodNotAllowed, f.status == http.StatusNotImplemented:
		return fmt.Sprintf("The call, or something that it names, is missing (%d).", f.status)
	}
	return fmt.Sprintf("The call fails (%d).", f.status)
}

// observeBodies also adds the answers' strings to values.
func (o *observed) observeBodies(r *Result, values map[string]bool) {
	if o.asked && len(o.bodies)+len(o.failures) == 0 {
		r.didNotSee("The answer has no content.")
	}
	o.expected.declare(o.Call)
	for _, body := range o.bodies {
		var answer any
		if !json.Valid(body) || jsondoc.Decode(body, &answer) != nil {
			r.differs("", "The answer is not JSON.")
			continue
		}
		o.expected.observe(answer)
		addStrings(values, answer)
	}
}

// paths lists the fields below the one at path. The values of a map go by otherKeys.
func (f *field) paths(path string) (all []string) {
	for _, inner := range f.fields {
		all = append(all, join(path, inner.name))
		all = append(all, inner.paths(join(path, inner.name))...)
	}
	switch {
	case f.item != nil && f.want == List:
		all = append(all, f.item.paths(path+"[]")...)
	case f.item != nil:
		all = append(all, f.item.paths(join(path, otherKeys))...)
	}
	return all
}
