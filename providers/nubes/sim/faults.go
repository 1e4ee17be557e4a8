package sim

import (
	"cmp"
	"html"
	"net/http"
	"strconv"

	"example.com/watchbill/providers/faults"
)

// The bodies that errors come in, for a fault's Kind. The default is ServerFault.
const (
	ServerFault = "server fault"
	Validation  = "validation"
	Gateway     = "gateway"
	Message     = "message"
	Detail      = "detail"
	Titled      = "titled"
	ErrorList   = "error list"
	NestedList  = "nested list"
	Description = "description"
	HTMLPage    = "HTML page"
	NoBody      = "no body"
)

// ErrorKinds lists every error body.
var ErrorKinds = []string{ServerFault, Validation, Gateway, Message, Detail, Titled, ErrorList, NestedList, Description, HTMLPage, NoBody}

// RunFails answers the next /run with the 500 that the real API gives, having
// started the job or not.
func RunFails(started bool) faults.Fault {
	return faults.Fault{
		Path:        "/instanceOperations/*/run",
		Times:       1,
		AfterActing: started,
		Status:      http.StatusInternalServerError,
		Message:     "key [RESPONSEHEADER] doesn't exist",
	}
}

// Transient401 rejects a valid token once.
func Transient401() faults.Fault {
	return faults.Fault{Times: 1, Status: http.StatusUnauthorized, Kind: Gateway, Message: "Требуется аутентификация"}
}

func writeFault(w http.ResponseWriter, _ *http.Request, f faults.Fault) {
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(f.RetryAfter.Seconds())))
	}
	refuse(w, f.Status, cmp.Or(f.Kind, ServerFault), f.Message)
}

func refuse(w http.ResponseWriter, status int, kind, message string) {
	message = html.EscapeString(message)
	switch kind {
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
