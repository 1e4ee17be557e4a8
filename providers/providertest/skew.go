package providertest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"time"
)

// Skew is how far a server's clocks are ahead: the one that dates its records, and the one in its Date header.
type Skew struct{ Records, Date time.Duration }

// Skews has each direction, with and without a Date header that gives it away.
var Skews = []Skew{
	{Records: 30 * time.Second}, {Records: -30 * time.Second},
	{Records: 10 * time.Minute, Date: 10 * time.Minute}, {Records: -10 * time.Minute, Date: -10 * time.Minute},
}

func (s Skew) String() string { return fmt.Sprintf("records %s and Date %s ahead", s.Records, s.Date) }

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)`)

// Wrap shifts the times in a simulator's answers, and shifts back the period that a request asks for.
func (s Skew) Wrap(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, s.unshifted(r))
		maps.Copy(w.Header(), answer.Header())
		w.Header().Set("Date", time.Now().Add(s.Date).UTC().Format(http.TimeFormat))
		w.WriteHeader(answer.Code)
		_, _ = w.Write(timestamp.ReplaceAllFunc(answer.Body.Bytes(), func(text []byte) []byte {
			at, _ := time.Parse(time.RFC3339Nano, string(text))
			return at.Add(s.Records).AppendFormat(nil, time.RFC3339Nano)
		}))
	}
}

func (s Skew) unshifted(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	query := r.URL.Query()
	for _, key := range []string{"start", "end"} {
		if seconds, err := strconv.Atoi(query.Get(key)); err == nil {
			query.Set(key, strconv.Itoa(seconds-int(s.Records.Seconds())))
			r.URL.RawQuery = query.Encode()
		}
	}
	return r
}
