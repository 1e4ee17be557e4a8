package filters

import (
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/lists"
)

// Audit narrows the audit log. Empty parts leave it alone.
type Audit struct {
	Search string `query:"q" case:"keep" doc:"Whole words of the summary or the actor's name."`
	Team   string `query:"team" doc:"A team's name, or - for none."`
	Action string `query:"action" doc:"An action, or the noun before its dot."`
	Actor  string `query:"actor" doc:"An account's id."`
	Object string `query:"object" doc:"The id of what was acted on."`
	Since  string `query:"since" case:"keep" doc:"A date in UTC or an RFC 3339 time, included."`
	Until  string `query:"until" case:"keep" doc:"A date in UTC or an RFC 3339 time, included."`
	lists.Paging
}

// Clean accepts the filter however it was typed, and returns its first and last moment.
func (f Audit) Clean() (_ Audit, first, last time.Time, err error) {
	normalize(&f)
	if first, err = parseTime("/since", f.Since, 0); err != nil {
		return f, first, last, err
	}
	if last, err = parseTime("/until", f.Until, 24*time.Hour-time.Millisecond); err != nil {
		return f, first, last, err
	}
	return f, first, last, checkSearch(f.Search)
}

// parseTime reads a time, or a date to which it adds intoDay.
func parseTime(path, text string, intoDay time.Duration) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.Add(intoDay), nil
	}
	exact, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return exact, apperr.Invalidf(path, "Write a date as 2026-03-31, or a time as 2026-03-31T14:00:00Z.")
	}
	return exact, nil
}
