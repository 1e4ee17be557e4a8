package nubes

import (
	"bytes"
	"encoding/json"
	"html"
	"math"
	"strconv"
	"strings"
	"time"
)

// scalar is a wire value that may come as a string, a number, a boolean or
// null. Anything else is kept as its JSON text.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	*s = scalar(text)
	return nil
}

// text undoes the HTML escaping that the API applies to what it shows.
func (s scalar) text() string { return strings.TrimSpace(html.UnescapeString(string(s))) }

func (s scalar) isTrue() bool { return strings.EqualFold(string(s), "true") || s == "1" }

// isSet treats "null" as empty, since the API writes absent times that way too.
func (s scalar) isSet() bool { return s.text() != "" && s != "null" }

// number refuses NaN and the infinities, which JSON cannot hold.
func (s scalar) number() (float64, bool) {
	n, err := strconv.ParseFloat(s.text(), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, false
	}
	return n, true
}

// integer reads an id, a count or a size, which are never negative and whose sums must not overflow.
func (s scalar) integer() int {
	n, _ := s.number()
	return int(min(max(n, 0), math.MaxInt32))
}

// time reads the API's format, whose offset has no colon, and RFC 3339.
func (s scalar) time() time.Time {
	for _, layout := range []string{"2006-01-02T15:04:05Z0700", time.RFC3339} {
		if t, err := time.Parse(layout, string(s)); err == nil {
			return t.UTC()
		}
	}
	return time.Time{}
}

// items reads a list given as a JSON array or as comma-separated text. "{}"
// stands for a list that the API has not worked out, and gives none.
func (s scalar) items() []string {
	var listed []scalar
	if json.Unmarshal([]byte(s), &listed) != nil && json.Unmarshal([]byte(s.text()), &listed) != nil {
		listed = nil
		for item := range strings.SplitSeq(string(s), ",") {
			listed = append(listed, scalar(item))
		}
	}
	var items []string
	for _, item := range listed {
		if text := item.text(); text != "" && text != "{}" {
			items = append(items, text)
		}
	}
	return items
}

// jsonText writes a value as it stands inside paramValue: text as it is, all else as JSON.
func jsonText(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return strings.TrimSuffix(out.String(), "\n")
}
