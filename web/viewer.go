package web

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/gorilla/websocket"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/platform/reconcile"
	"example.com/watchbill/static"
)

const (
	heartbeatGap = 3 * time.Second
	writeTimeout = 10 * time.Second
	// maxBacklog is how many events a program may fall behind before it is told to list afresh.
	maxBacklog = 1024
	// Viewers have nothing to say; this allows for a client's own greeting.
	maxIncoming = 1024
)

// The close codes, beyond the protocol's own.
const (
	closeSignedOut     = 4401
	closeRightsChanged = 4403
)

// message is what the socket sends, but for events.
type message struct {
	// Type is "hello", "heartbeat", "fragments" or "overflow".
	Type    string   `json:"type"`
	Version string   `json:"version,omitempty"`
	View    string   `json:"view,omitempty"`
	HTML    []string `json:"html,omitempty"`
	Problem string   `json:"problem,omitempty"`
}

var (
	hello     = prepared(message{Type: "hello", Version: static.Version})
	heartbeat = prepared(message{Type: "heartbeat"})
	overflow  = prepared(message{Type: "overflow"})
)

func prepared(content any) *websocket.PreparedMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(content)                                                    // only strings
	framed, _ := websocket.NewPreparedMessage(websocket.TextMessage, text.Bytes()) // writes to memory
	return framed
}

// viewer is one websocket.
type viewer struct {
	conn          *websocket.Conn
	caller        auth.Caller
	recheck       handlers.Recheck
	wake          chan struct{}
	subscriptions []subscription
	// events and overflowed are nil unless it asked for format=json.
	events     chan *pubsub.Event
	overflowed chan struct{}
}

// subscription remembers which snapshot of a shared view the viewer has.
type subscription struct {
	view *sharedView
	sent int
}

func (v *viewer) offer(event *pubsub.Event) {
	if event.Topic == pubsub.TopicAccess || !handlers.MaySee(v.caller.Scope, *event) {
		return
	}
	select {
	case v.events <- event:
	default:
		reconcile.Signal(v.overflowed)
	}
}

// listen answers pings, and returns once the other side has gone.
func (v *viewer) listen() {
	v.conn.SetReadLimit(maxIncoming)
	for {
		if _, _, err := v.conn.ReadMessage(); err != nil {
			return
		}
	}
}

func (v *viewer) serve(ctx context.Context) {
	beat := time.NewTicker(heartbeatGap)
	defer beat.Stop()
	for next := hello; v.push(ctx, next); {
		select {
		case <-ctx.Done():
			return
		case <-v.wake:
			next = nil
		case <-beat.C:
			next = heartbeat
		case event := <-v.events:
			next = prepared(event)
		case <-v.overflowed:
			next = overflow
		}
	}
}

func (v *viewer) stillAllowed(ctx context.Context) bool {
	caller, err := v.recheck(ctx)
	var reason []byte
	switch {
	case apperr.CodeOf(err) == apperr.Internal || apperr.CodeOf(err) == apperr.Unavailable:
		reason = websocket.FormatCloseMessage(websocket.CloseTryAgainLater, "rights could not be checked")
	case err != nil:
		reason = websocket.FormatCloseMessage(closeSignedOut, "signed out")
	case !caller.Equal(v.caller.Scope):
		reason = websocket.FormatCloseMessage(closeRightsChanged, "rights changed")
	default:
		return true
	}
	_ = v.conn.WriteControl(websocket.CloseMessage, reason, time.Now().Add(time.Second)) // it is closed either way
	return false
}

// push sends a message, if there is one, and what is new in the viewer's shared views. The rights are
// checked after that is gathered, so nothing drawn since they were taken away can be among it.
func (v *viewer) push(ctx context.Context, first *websocket.PreparedMessage) bool {
	messages := v.catchUp()
	if first != nil {
		messages = slices.Insert(messages, 0, first)
	}
	if !v.stillAllowed(ctx) {
		return false
	}
	for _, content := range messages {
		if err := v.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
			return false
		}
		if err := v.conn.WritePreparedMessage(content); err != nil {
			return false
		}
	}
	return true
}

// catchUp takes each shared view's newest snapshot, skipping any that came while the viewer was slow.
func (v *viewer) catchUp() (updates []*websocket.PreparedMessage) {
	for i := range v.subscriptions {
		sub := &v.subscriptions[i]
		latest := sub.view.latest.Load()
		if latest == nil || latest.number == sub.sent {
			continue
		}
		update := latest.whole
		if latest.number == sub.sent+1 {
			update = latest.changes
		}
		sub.sent = latest.number
		updates = append(updates, update())
	}
	return updates
}
