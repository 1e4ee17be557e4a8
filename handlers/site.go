package handlers

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/views"
)

// Site is what all pages share: the sub-path, the navigation, the banners and what POSTs have left.
type Site struct {
	base     string
	log      *slog.Logger
	nav      []Nav
	features []Feature

	results   *accountCache[Result]
	lastPosts *accountCache[*lastPost]
	claiming  sync.Mutex
}

// NewSite gathers what the features add to every page.
func NewSite(base string, log *slog.Logger, features []Feature) *Site {
	site := &Site{base: base, log: log, features: features, results: newAccountCache[Result](), lastPosts: newAccountCache[*lastPost]()}
	for _, navigator := range featuresOf[Navigator](site) {
		site.nav = append(site.nav, navigator.Nav()...)
	}
	slices.SortStableFunc(site.nav, func(a, b Nav) int { return cmp.Compare(a.Order, b.Order) })
	return site
}

// featuresOf lists the features that are also a T.
func featuresOf[T any](s *Site) (found []T) {
	for _, feature := range s.features {
		if match, is := feature.(T); is {
			found = append(found, match)
		}
	}
	return found
}

func (s *Site) navFor(scope auth.Scope) []Nav {
	return slices.DeleteFunc(slices.Clone(s.nav), func(entry Nav) bool { return entry.For != nil && !entry.For(scope) })
}

type siteKey struct{}

// Context prepares a context for handlers and views.
func (s *Site) Context(ctx context.Context) context.Context {
	return context.WithValue(views.WithBase(ctx, s.base), siteKey{}, s)
}

func siteOf(ctx context.Context) *Site {
	site, _ := ctx.Value(siteKey{}).(*Site)
	return site
}

// LiveFrame is the live view of the counts and banners, which every socket follows.
func (s *Site) LiveFrame() *Live {
	return &Live{On: FrameTopics, View: func(ctx context.Context, r Request) (views.Page, error) {
		return views.Page{Body: views.FrameFragments(s.frame(ctx, r.Caller))}, nil
	}}
}

// frame leaves out a count or banner that fails, so that an error page can still be drawn.
func (s *Site) frame(ctx context.Context, caller auth.Caller) views.Frame {
	frame := views.Frame{Person: caller.Name, PersonID: caller.ID, Roles: english.Sentence(cmp.Or(strings.Join(caller.RoleNames(), ", "), "no team yet"))}
	for _, entry := range s.navFor(caller.Scope) {
		if entry.Waiting != nil {
			var err error
			entry.Count, err = entry.Waiting(ctx, caller.Scope)
			s.report(ctx, "count for "+entry.Title, err)
		}
		if entry.InMenu {
			frame.Menu = append(frame.Menu, entry.NavLink)
		} else {
			frame.Links = append(frame.Links, entry.NavLink)
		}
	}
	for _, announcer := range featuresOf[Announcer](s) {
		banner, err := announcer.Banner(ctx, caller.Scope)
		if s.report(ctx, "banner", err); banner != nil {
			frame.Banners = append(frame.Banners, banner)
		}
	}
	for _, keeper := range featuresOf[savedViews](s) {
		var err error
		frame.Saved, err = keeper.store.SavedViews(ctx, caller.ID)
		s.report(ctx, "saved views", err)
	}
	return frame
}

func (s *Site) report(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		s.log.ErrorContext(ctx, what+" failed", "error", err)
	}
}
