package fleet

import "time"

// NoticeKind is what a notice is about. Destinations choose by it.
type NoticeKind string

// The kinds of notice.
const (
	NoticeRequest NoticeKind = "request"
	// NoticeEscalation is a request or incident that nobody has answered in time.
	NoticeEscalation NoticeKind = "escalation"
	NoticeDecision   NoticeKind = "decision"
	NoticeFailure    NoticeKind = "failure"
	NoticeIncident   NoticeKind = "incident"
	NoticeConnection NoticeKind = "connection"
	// NoticeEmergency is a guardrail that was overridden, lost or thrown.
	NoticeEmergency NoticeKind = "emergency"
	// NoticeTest is sent only to the destination that an operator tries.
	NoticeTest NoticeKind = "test"
)

// NoticeKinds lists those that a destination can choose.
var NoticeKinds = []NoticeKind{NoticeRequest, NoticeEscalation, NoticeDecision, NoticeFailure, NoticeIncident, NoticeConnection, NoticeEmergency}

// Notice tells people outside Watchbill of one thing. It holds names and a link, and never a form's values.
type Notice struct {
	// ID stays the same when a delivery is repeated.
	ID   int64      `json:"id"`
	At   time.Time  `json:"at"`
	Kind NoticeKind `json:"kind"`
	// Key is the same for the notice that opens an alert and the one that resolves it.
	Key      string `json:"key"`
	Resolved bool   `json:"resolved"`
	// Teams are those that it concerns; none means operators alone.
	Teams []string `json:"teams"`
	Text  string   `json:"text"`
	URL   string   `json:"url"`
}

// Alert is something that waits for a person, with the notice that announced it.
type Alert struct {
	Notice
	Escalated bool `json:"escalated"`
}

// Destination is where notices go, and how that is going.
type Destination struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Teams is empty for a destination that hears of all.
	Teams  []string     `json:"teams"`
	Events []NoticeKind `json:"events"`
	// Waiting counts the notices that it has yet to take.
	Waiting int `json:"waiting"`
	// Delivered and Problem tell of the latest attempts since Watchbill started.
	Delivered time.Time `json:"delivered,omitzero"`
	Problem   string    `json:"problem,omitempty"`
}
