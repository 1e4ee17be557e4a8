package fleet

import (
	"fmt"
	"strings"
)

// Meter is use against a limit. A limit of 0 is unknown, unless NoneAllowed says that it is meant.
type Meter struct {
	Name  string  `json:"name"`
	Used  float64 `json:"used"`
	Limit float64 `json:"limit"`
	Unit  string  `json:"unit,omitempty"`

	NoneAllowed bool `json:"noneAllowed,omitempty"`
}

// HasLimit reports whether the limit is known.
func (m Meter) HasLimit() bool { return m.Limit > 0 || m.NoneAllowed }

// IsOver reports whether the use is past a known limit.
func (m Meter) IsOver() bool { return m.HasLimit() && m.Used > m.Limit }

// String says the meter in words.
func (m Meter) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %.6g of %.6g %s", m.Name, m.Used, m.Limit, m.Unit))
}
