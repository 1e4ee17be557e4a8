package fleet

import (
	"strings"
	"time"
)

// AuditFilter narrows the audit log. Empty parts leave it alone.
type AuditFilter struct {
	// Search holds whole words of the summary or the actor's name.
	Search string
	// Action is one action, or the noun before the dot for all of its verbs.
	Team, Action, Actor, Object string
	// Since and Until are dates in UTC, both included, or RFC 3339 times.
	Since, Until string
	Paging
}

// Clean accepts the filter however it was typed, and returns its first and last moment.
func (f AuditFilter) Clean() (_ AuditFilter, first, last time.Time, err error) {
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
		return exact, Invalidf(path, "Write a date as 2026-03-31, or a time as 2026-03-31T14:00:00Z.")
	}
	return exact, nil
}

// Page is the path of the page about the entry's object, or empty if it has none.
func (e AuditEntry) Page() string {
	noun, _, _ := strings.Cut(e.Action, ".")
	if noun == "writes" {
		return "/repairs/fleet"
	}
	if noun == "policy" && e.Object == "" {
		return "/policy"
	}
	if prefix, has := auditPages[noun]; has && e.Object != "" {
		return prefix + e.Object
	}
	return ""
}

var auditPages = map[string]string{
	"operation": "/operations/", "policy": "/operations/", "repair": "/repairs/", "incident": "/repairs?incident=",
	"cluster": "/clusters/", "secret": "/clusters/", "gate": "/clusters/", "repair_policy": "/clusters/",
	"person": "/people/", "password": "/people/", "session": "/people/", "token": "/people/",
}
