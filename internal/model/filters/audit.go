package filters

import (
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/lists"
)

// Audit narrows the audit log. Empty parts leave it alone.
type Audit struct {
	// Search holds whole words of the summary or the actor's name.
	Search string
	// Action is one action, or the noun before the dot for all of its verbs.
	Team, Action, Actor, Object string
	// Since and Until are dates in UTC, both included, or RFC 3339 times.
	Since, Until string
	lists.Paging
}

// Clean accepts the filter however it was typed, and returns its first and last moment.
func (f Audit) Clean() (_ Audit, first, last time.Time, err error) {
	lower(&f.Team, &f.Action, &f.Actor, &f.Object)
	if first, err = moment("/since", f.Since, 0); err != nil {
		return f, first, last, err
	}
	if last, err = moment("/until", f.Until, 24*time.Hour-time.Millisecond); err != nil {
		return f, first, last, err
	}
	err = cleanSearch(&f.Search)
	return f, first, last, err
}

func moment(path, text string, intoDay time.Duration) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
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
