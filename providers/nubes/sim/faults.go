package sim

import (
	"html"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
)

// Fate is what becomes of a job once it is submitted.
type Fate int

// The ways in which a job ends, or does not.
const (
	Succeeds     Fate = iota
	FailsAStage       // HTTP 200 throughout, with isSuccessful false at the end
	IsRefused         // submitResult is not 201, and dtFinish never comes
	StaysPending      // the job dies before it reports
	HasNoEffect       // reported as successful, while the instance stays as it was
)

// Behaviour holds the switches. Fate aside, each one is a point on which the
// real API is unconfirmed or has been seen to vary, so that a client can be
// tested both ways.
type Behaviour struct {
	// Fate applies to jobs submitted from now on.
	Fate Fate

	BareMetadata      bool // parameters lack the keys whose wire names are guesses
	DraftChoices      bool // a draft's form lists the sizing policies
	DraftsAreLast     bool // lastOperationUid may name a draft
	DeleteFollowUp    bool // a delete spawns a second operation, which fails
	DeletedNamesFree  bool // a deleted instance gives up its name
	IDsInBody         bool // new ids come as a JSON string, with no Location
	IgnoreSearch      bool // the list ignores "search"
	MaxPageSize       int  // the list cuts pages to this size
	OmitIsCreated     bool // instances lack isCreated
	RealmsAsText      bool // realms come as one comma-separated string
	RunAgain          bool // a second /run of a finished operation runs it again
	RunNamesAnother   bool // /run answers with the Location of another uid
	SecondValueStacks bool // a second value for a parameter is stored, not refused
	SecretsInObject   bool // a secret comes as {"data":{"value":…}}
	StateAsText       bool // state.params holds only strings, groups included
	UnknownIs500      bool // an unknown uid is a server fault, not a 404
}

// Set replaces the switches.
func (s *Server) Set(b Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

// Shape is one of the bodies that errors come in.
type Shape int

// The error bodies.
const (
	ServerFault Shape = iota
	Validation
	Gateway
	Message
	Detail
	Titled
	ErrorList
	NestedList
	Description
	HTMLPage
	NoBody
)

// Fault spoils the requests that match it.
type Fault struct {
	Method string // empty for any
	Path   string // a path.Match pattern such as "/instanceOperations/*/run"; empty for any
	Query  string // the name of a query parameter that must be present
	Skip   int    // matching requests to let through first
	Times  int    // requests to spoil; 0 means until Heal

	Acts   bool // the request takes effect all the same
	Status int  // 0 closes the connection without an answer
	Shape  Shape
	Text   string
	// RetryAfter is sent as that header, if set.
	RetryAfter string
}

// RunFails answers the next /run with the 500 that the real API gives, having
// started the job or not.
func RunFails(started bool) Fault {
	return Fault{Path: "/instanceOperations/*/run", Times: 1, Acts: started,
		Status: http.StatusInternalServerError, Text: "key [RESPONSEHEADER] doesn't exist"}
}

// Passing401 rejects a valid token once.
func Passing401() Fault {
	return Fault{Times: 1, Status: http.StatusUnauthorized, Shape: Gateway, Text: "Требуется аутентификация"}
}

// Inject adds a fault.
func (s *Server) Inject(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &f)
}

// Heal removes all faults.
func (s *Server) Heal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
}

func (s *Server) takeFault(r *http.Request) *Fault {
	for i, f := range s.faults {
		pathMatches, _ := path.Match(f.Path, r.URL.Path)
		if f.Method != "" && f.Method != r.Method || f.Path != "" && !pathMatches || f.Query != "" && !r.URL.Query().Has(f.Query) {
			continue
		}
		if f.Skip > 0 {
			f.Skip--
			continue
		}
		if f.Times--; f.Times == 0 {
			s.faults = slices.Delete(s.faults, i, i+1)
		}
		return f
	}
	return nil
}

func (f *Fault) spoil(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if f.Acts {
		next.ServeHTTP(httptest.NewRecorder(), r)
	}
	if f.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	if f.RetryAfter != "" {
		w.Header().Set("Retry-After", f.RetryAfter)
	}
	refuse(w, f.Status, f.Shape, f.Text)
}

func refuse(w http.ResponseWriter, status int, shape Shape, message string) {
	message = html.EscapeString(message)
	switch shape {
	case ServerFault:
		reply(w, status, object{"ERROR": message, "DETAIL": ""})
	case Validation:
		reply(w, status, object{"TYPE": "about:blank", "TITLE": http.StatusText(status), "DETAIL": message})
	case Gateway:
		reply(w, status, object{"error": object{"code": "AUTHENTICATION_REQUIRED", "message": message}, "requestId": newUID()})
	case Message:
		reply(w, status, object{"message": message})
	case Detail:
		reply(w, status, object{"detail": message})
	case Titled:
		reply(w, status, object{"TITLE": message, "DETAIL": "See the logs."})
	case ErrorList:
		reply(w, status, object{"errors": []string{message}})
	case NestedList:
		reply(w, status, object{"error": object{"errors": []object{{"message": message}}}})
	case Description:
		reply(w, status, object{"Description": message})
	case HTMLPage:
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = w.Write([]byte("<html><body>" + message + "</body></html>"))
	case NoBody:
		w.WriteHeader(status)
	}
}
