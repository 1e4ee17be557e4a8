package web

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/pubsub"
	"example.com/watchbill/internal/platform/reconcile"
)

// hub keeps one room for each view and scope that somebody is watching.
type hub struct {
	ctx  context.Context //nolint:containedctx // the hub's lifetime, which its rooms and viewers share
	stop context.CancelFunc
	log  *slog.Logger
	// renders keeps the rooms to half of the cores, so that pages still get their turn.
	renders chan struct{}
	running sync.WaitGroup

	mu      sync.RWMutex
	rooms   map[roomKey]*room
	viewers map[*viewer]struct{}
	// byTeam lists the rooms that may hear of each team, so that an event is not held against all the others.
	byTeam map[string][]*room
	// programs are the viewers that take events rather than fragments.
	programs map[*viewer]struct{}
	// sockets counts those that are open or opening, by account.
	sockets map[string]int
}

type roomKey struct {
	view                                    *handlers.Live
	address, scope, person, session, result string
}

// subject is a live view and what it is asked for.
type subject struct {
	view    *handlers.Live
	request handlers.Request
}

func (s subject) key() roomKey {
	return roomKey{s.view, s.request.Address, s.request.Caller.Key(), s.request.Caller.ID, s.request.Caller.Credential, s.request.Result.ID()}
}

// everyTeam stands in byTeam for the rooms of those who see all. No team can have this name.
const everyTeam = "*"

func (s subject) teams() []string {
	if s.request.Caller.SeesAll() {
		return []string{everyTeam}
	}
	return s.request.Caller.Teams()
}

func newHub(site *handlers.Site, log *slog.Logger) *hub {
	h := &hub{
		log: log, renders: make(chan struct{}, (runtime.GOMAXPROCS(0)+1)/2),
		rooms: map[roomKey]*room{}, viewers: map[*viewer]struct{}{}, programs: map[*viewer]struct{}{}, byTeam: map[string][]*room{},
		sockets: map[string]int{},
	}
	h.ctx, h.stop = context.WithCancel(site.Context(context.Background()))
	return h
}

func (h *hub) publish(events []pubsub.Event) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for i, event := range events {
		if event.Topic == pubsub.TopicAccess {
			for v := range h.viewers {
				if event.ID == "" || event.ID == v.caller.ID {
					reconcile.Signal(v.wake)
				}
			}
		}
		for v := range h.programs {
			v.offer(&events[i])
		}
		if event.Team == "" {
			for _, r := range h.rooms {
				r.hear(event)
			}
			continue
		}
		for _, team := range [...]string{event.Team, everyTeam} {
			for _, r := range h.byTeam[team] {
				r.hear(event)
			}
		}
	}
}

// reserve counts a socket before it is opened, unless that would be one too many.
func (h *hub) reserve(account string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.sockets[account] >= maxSocketsPerAccount:
		return apperr.Errorf(apperr.TooMany, "An account has at most %d live connections. Close some first.", maxSocketsPerAccount)
	case len(h.viewers) >= maxViewers:
		return apperr.Errorf(apperr.TooMany, "Watchbill has as many live viewers as it serves.")
	}
	h.sockets[account]++
	return nil
}

func (h *hub) release(account string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sockets[account]--
	if h.sockets[account] == 0 {
		delete(h.sockets, account)
	}
}

// join seats the viewer in each subject's room and serves it until either side ends.
func (h *hub) join(v *viewer, subjects []subject) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		_ = v.conn.Close()
		return
	}
	h.viewers[v] = struct{}{}
	if v.events != nil {
		h.programs[v] = struct{}{}
	}
	for _, s := range subjects {
		r := h.rooms[s.key()]
		if r == nil {
			r = h.open(s)
		}
		r.viewers[v] = struct{}{}
		v.seats = append(v.seats, seat{room: r})
	}
	ctx, hangUp := context.WithCancel(h.ctx)
	context.AfterFunc(ctx, func() { _ = v.conn.Close() }) // also ends a write that is stuck
	h.running.Go(func() {
		defer hangUp()
		v.listen()
	})
	h.running.Go(func() {
		defer h.release(v.caller.ID)
		defer h.leave(v)
		defer hangUp()
		v.serve(ctx)
	})
}

func (h *hub) open(s subject) *room {
	ctx, stop := context.WithCancel(h.ctx)
	r := &room{subject: s, hub: h, stop: stop, dirty: make(chan struct{}, 1), viewers: map[*viewer]struct{}{}}
	h.rooms[s.key()] = r
	for _, team := range s.teams() {
		h.byTeam[team] = append(h.byTeam[team], r)
	}
	h.running.Go(func() { r.run(ctx) })
	return r
}

func (h *hub) leave(v *viewer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.viewers, v)
	delete(h.programs, v)
	for _, seat := range v.seats {
		if delete(seat.room.viewers, v); len(seat.room.viewers) == 0 {
			h.shut(seat.room)
		}
	}
}

func (h *hub) shut(r *room) {
	r.stop()
	delete(h.rooms, r.key())
	for _, team := range r.teams() {
		h.byTeam[team] = slices.DeleteFunc(h.byTeam[team], func(other *room) bool { return other == r })
	}
}

func (h *hub) wake(r *room) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for v := range r.viewers {
		reconcile.Signal(v.wake)
	}
}

func (h *hub) close() {
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.running.Wait()
}
