package sim

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"strings"
	"time"
)

func (s *Server) unknown(w http.ResponseWriter) {
	if s.behaviour.UnknownIs500 {
		refuse(w, http.StatusInternalServerError, ServerFault, "query returned no rows")
		return
	}
	refuse(w, http.StatusNotFound, Validation, "Not Found")
}

func (s *Server) created(w http.ResponseWriter, uid string) {
	if s.behaviour.IDsInBody {
		reply(w, http.StatusCreated, uid)
		return
	}
	w.Header().Set("Location", "./"+uid)
	w.WriteHeader(http.StatusCreated)
}

func decodeBody(w http.ResponseWriter, r *http.Request, into any) bool {
	err := json.NewDecoder(r.Body).Decode(into)
	if err != nil {
		refuse(w, http.StatusBadRequest, Validation, err.Error())
	}
	return err == nil
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// project keeps the keys that the request's "fields" names, if it has any.
func project(r *http.Request, record object) object {
	fields := r.URL.Query().Get("fields")
	if fields == "" {
		return record
	}
	kept := object{}
	for key := range strings.SplitSeq(fields, ",") {
		if value, ok := record[key]; ok {
			kept[key] = value
		}
	}
	return kept
}

var moscow = time.FixedZone("MSK", 3*60*60)

// stamp writes a time as the vendor does, with no colon in the offset.
func stamp(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.In(moscow).Format("2006-01-02T15:04:05.000-0700")
}

func escaped(message string) any {
	if message == "" {
		return nil
	}
	return html.EscapeString(message)
}

func newUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	return formatUID(b[:])
}

func formatUID(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}
