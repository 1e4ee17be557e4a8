package sim

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"example.com/watchbill/providers/faults"
)

const codeForbidden = "StatusForbidden"

// The ways in which ACK's calls go wrong, for OnCalls. A fault's Kind is the vendor's error code.
var (
	// Throttled refuses the call at the gateway, before it has any effect.
	Throttled = faults.Fault{
		Status: http.StatusBadRequest, RetryAfter: 10 * time.Millisecond,
		Kind: "Throttling.User", Message: "Too many requests from this account.",
	}
	// SlowDown does the same, and says so only in a header.
	SlowDown = faults.Fault{
		Status: http.StatusBadRequest, RetryAfter: 10 * time.Millisecond,
		Kind: "QuotaExceeded", Message: "Too many requests for this action.",
	}
	// Forbidden refuses the call as a RAM policy would.
	Forbidden = faults.Fault{Status: http.StatusForbidden, Kind: codeForbidden, Message: "The RAM policy forbids this action."}
	// Unavailable answers 503 without acting.
	Unavailable = faults.Fault{
		Status: http.StatusServiceUnavailable,
		Kind:   "ServiceUnavailable", Message: "The service is temporarily unavailable.",
	}
	// LostReply carries the call out and then drops the connection.
	LostReply = faults.Fault{Drop: true, AfterActing: true}
	// NoTaskID carries the call out and leaves the task out of the answer.
	NoTaskID = faults.Fault{Rewrite: withoutTaskID}
)

// Targets of OnCalls other than the name of one action.
const (
	AnyCall  = "*"
	AnyWrite = "write"
)

// OnCalls narrows a fault to the next calls of an action, AnyCall or AnyWrite. Zero times means all of them.
func OnCalls(target string, fault faults.Fault, times int) faults.Fault {
	fault.Times = times
	fault.Match = func(r *http.Request) bool {
		return target == AnyCall || target == actionOf(r) || target == AnyWrite && r.Method != http.MethodGet
	}
	return fault
}

func actionOf(r *http.Request) string {
	if r.Method == http.MethodPatch {
		return actionPatchNode
	}
	return r.Header.Get("x-acs-action")
}

func withoutTaskID(body []byte) []byte {
	var reply object
	if json.Unmarshal(body, &reply) != nil {
		return body
	}
	delete(reply, "task_id")
	rewritten, _ := json.Marshal(reply) // It has just been decoded.
	return rewritten
}

// refusalOf sets the headers of a fault's answer, and gives its error.
func refusalOf(w http.ResponseWriter, action string, fault faults.Fault) *refusal {
	if fault.RetryAfter > 0 {
		w.Header().Set("x-acs-retry-after", strconv.FormatInt(fault.RetryAfter.Milliseconds(), 10))
	}
	if fault.Kind != codeForbidden {
		return gatewayError(fault.Status, fault.Kind, fault.Message)
	}
	err := serviceError(fault.Status, fault.Kind, "%s", fault.Message)
	err.deniedAction = "cs:" + action
	return err
}
