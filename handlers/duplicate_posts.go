package handlers

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

const (
	// pageLoadInput is added to each form by static/js/submit.js, and differs for each load of a page.
	pageLoadInput = "page-load"
	// Without it, only the time between two identical POSTs tells a double click from a second wish.
	doubleClickWithin = 3 * time.Second
	// postTimeout ends a POST that its browser can no longer end.
	postTimeout = 2 * time.Minute
)

// lastPost is a sender's latest POST. Its answer may be read once done is closed, and is nil if it is not to be repeated.
type lastPost struct {
	digest [sha256.Size]byte
	done   chan struct{}
	answer *redirection
}

type redirection struct {
	location string
	cookies  []string
	at       time.Time
}

// Once gives a page's POST that repeats its sender's last one the same answer, and does nothing again.
func (s *Site) Once(route Route, handle echo.HandlerFunc) echo.HandlerFunc {
	if !route.TakesForm() || route.Reads {
		return handle
	}
	return func(c echo.Context) error {
		request := c.Request()
		pageLoad := request.PostForm.Get(pageLoadInput)
		sender := Caller(c).Credential
		if route.Public {
			sender = fmt.Sprintf("%x", sha256.Sum256([]byte(pageLoad))) // the first click may have begun a session
		}
		// An upload's parts are not in PostForm, so two of them could not be told apart.
		isUpload := len(request.PostForm) == 0 && request.ContentLength != 0
		if isUpload || route.Public && pageLoad == "" {
			return handle(c)
		}
		digest := sha256.Sum256([]byte(request.URL.RequestURI() + " " + request.PostForm.Encode()))
		post := &lastPost{digest: digest, done: make(chan struct{})}
		earlier := s.claim(c, sender, post, nil)
		for earlier != nil {
			select {
			case <-earlier.done:
			case <-request.Context().Done():
				return request.Context().Err()
			}
			if earlier.answer != nil && (pageLoad != "" || time.Since(earlier.answer.at) < doubleClickWithin) {
				return earlier.answer.repeat(c)
			}
			earlier = s.claim(c, sender, post, earlier)
		}
		return post.run(c, handle, pageLoad)
	}
}

// claim makes post the sender's last, unless that is an identical one other than spent, which it then returns.
func (s *Site) claim(c echo.Context, sender string, post, spent *lastPost) *lastPost {
	s.claiming.Lock()
	defer s.claiming.Unlock()
	last, exists := s.lastPosts.get(sender)
	if exists && last != spent && last.digest == post.digest {
		return last
	}
	s.lastPosts.put(Caller(c).ID, sender, post, 0, secretLifetime)
	return nil
}

// run goes on when the browser hangs up, as it does on a second click.
func (p *lastPost) run(c echo.Context, handle echo.HandlerFunc, pageLoad string) error {
	defer close(p.done)
	request := c.Request()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), postTimeout)
	defer cancel()
	c.SetRequest(request.WithContext(ctx))
	defer c.SetRequest(request)

	c.Response().Before(func() {
		if pageLoad != "" && c.Response().Status == http.StatusSeeOther && c.Get(refusedWith) == nil {
			TellScript(c, "watchbill_taken", pageLoad) // static/js/typed.js then forgets what was typed
		}
	})
	err := handle(c)
	if err != nil {
		c.Set(refusedWith, ProblemOf(err).Status)
	}
	// What was refused may be sent again on purpose, unless it comes from the very same page.
	if err == nil && c.Response().Status == http.StatusSeeOther && (pageLoad != "" || c.Get(refusedWith) == nil) {
		header := c.Response().Header()
		p.answer = &redirection{header.Get(echo.HeaderLocation), header.Values(echo.HeaderSetCookie), time.Now()}
	}
	return err
}

func (r *redirection) repeat(c echo.Context) error {
	for _, cookie := range r.cookies {
		c.Response().Header().Add(echo.HeaderSetCookie, cookie)
	}
	return c.Redirect(http.StatusSeeOther, r.location)
}
