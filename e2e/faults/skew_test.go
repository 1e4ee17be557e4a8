package faults

import (
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// skew is how far a provider's clock is ahead of Watchbill's. The proxy moves every time that passes through it.
type skew time.Duration

// skews stay within the 15 minutes that ACK allows a signed request.
var skews = []time.Duration{30 * time.Second, -30 * time.Second, 4 * time.Minute, -4 * time.Minute}

// timestamp stops at the seconds, so that each vendor's fraction and zone stay as they are.
var timestamp = regexp.MustCompile(`2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d`)

func (s skew) shift(text []byte) []byte {
	const layout = "2006-01-02T15:04:05"
	return timestamp.ReplaceAllFunc(text, func(found []byte) []byte {
		at, err := time.Parse(layout, string(found))
		if err != nil {
			return found
		}
		return []byte(at.Add(time.Duration(s)).Format(layout))
	})
}

// shiftPeriod moves the Unix times between which KubeBlocks Cloud is asked for its tasks.
func (s skew) shiftPeriod(r *http.Request) {
	query := r.URL.Query()
	for _, name := range []string{"start", "end"} {
		seconds, err := strconv.ParseInt(query.Get(name), 10, 64)
		if err == nil {
			query.Set(name, strconv.FormatInt(seconds+int64(time.Duration(s).Seconds()), 10))
			r.URL.RawQuery = query.Encode()
		}
	}
}

// skewedWriter answers on the provider's clock. The simulators write each event of a watch in one piece.
type skewedWriter struct {
	http.ResponseWriter
	skew skew
}

func (s skew) writer(w http.ResponseWriter) http.ResponseWriter {
	w.Header().Set("Date", time.Now().Add(time.Duration(s)).UTC().Format(http.TimeFormat))
	return skewedWriter{w, s}
}

func (w skewedWriter) Write(text []byte) (int, error) {
	return w.ResponseWriter.Write(w.skew.shift(text))
}

func (w skewedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
