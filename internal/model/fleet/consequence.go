package fleet

import (
	"fmt"
)

// Severity ranks a consequence.
type Severity string

// The severities.
const (
	Info    Severity = "info"
	Warning Severity = "warning"
	Danger  Severity = "danger"
)

// Consequence is one thing that will happen, in plain words.
type Consequence struct {
	Severity Severity `json:"severity"`
	Text     string   `json:"text"`
}

// Says makes a consequence of this severity.
func (s Severity) Says(format string, args ...any) Consequence {
	return Consequence{s, fmt.Sprintf(format, args...)}
}
