package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/time/rate"
)

const (
	// watchLength is how long the server keeps one watch open. A connection that
	// died silently is given up a little later.
	watchLength = 5 * time.Minute
	watchGrace  = 30 * time.Second
	// listTimeout ends a listing that the server has stopped feeding.
	listTimeout = 10 * time.Minute
	// mostFruitless is how many watches in a row may end at once with nothing, before that is an error.
	mostFruitless = 5
)

// Watched is a type that embeds Object.
type Watched interface{ Meta() Metadata }

// Handler receives one kind's objects from Follow, on one goroutine. An error
// from any of its functions ends Follow.
type Handler[T any] struct {
	// Replace calls list, which visits every object that there is now. Only if
	// list returns nil are the objects that it did not visit gone.
	Replace func(list func(visit func(*T) error) error) error
	// Put receives each object that is added or changed after a listing.
	Put func(*T) error
	// Delete receives the last state of each object that goes away.
	Delete func(*T) error
}

// Follow lists the selected objects and then watches them. It resumes a watch
// that the server ends, and lists again when the server no longer has the
// history to resume from. It returns on any other failure, or when ctx ends;
// the caller decides when to try again.
func Follow[T Watched](ctx context.Context, c *Client, resource Resource, q Query, h Handler[T]) error {
	// A server or proxy that ends every watch at once must not make this spin.
	pace := rate.NewLimiter(rate.Every(time.Second), 5)
	for {
		version, err := listInto(ctx, c, resource, q, h)
		// A listing that outlasted the server's history would do so again. One answer has no token to expire.
		q.unpaged = Code(err) == http.StatusGone
		if err == nil {
			err = keepWatching(ctx, c, resource, q, version, h, pace)
		}
		if Code(err) != http.StatusGone {
			return err
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		// Another server's cache could be older than what was already seen.
		q.Cached = false
	}
}

func keepWatching[T Watched](
	ctx context.Context, c *Client, resource Resource, q Query, version string, h Handler[T], pace *rate.Limiter,
) error {
	for fruitless := 0; fruitless < mostFruitless; {
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		started := time.Now()
		reached, err := Watch(ctx, c, resource, q, version, h)
		if err != nil {
			return err
		}
		fruitless++
		if reached != version || time.Since(started) > time.Second {
			version = reached
			fruitless = 0
		}
	}
	return fmt.Errorf("watch %s: the API server, or a proxy before it, ends every watch at once", resource.Plural)
}

func listInto[T Watched](ctx context.Context, c *Client, resource Resource, q Query, h Handler[T]) (version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	err = h.Replace(func(visit func(*T) error) (err error) {
		version, err = List(ctx, c, resource, q, func(object *T) error { return passNamed(object, visit) })
		return err
	})
	return version, err
}

// Watch passes the changes after a resource version to the handler's Put and
// Delete until the server ends the watch, and returns the version to resume
// from. If that version is too old, the error's Code is 410.
func Watch[T Watched](ctx context.Context, c *Client, resource Resource, q Query, version string, h Handler[T]) (string, error) {
	r, err := q.request(resource)
	if err != nil {
		return version, err
	}
	r.query.Set("watch", "true")
	r.query.Set("allowWatchBookmarks", "true")
	r.query.Set("resourceVersion", version)
	r.query.Set("timeoutSeconds", strconv.Itoa(int(watchLength.Seconds())))
	watchCtx, cancel := context.WithTimeout(ctx, watchLength+watchGrace)
	defer cancel()
	response, err := c.send(watchCtx, r)
	if err != nil {
		return version, fmt.Errorf("watch %s: %w", resource.Plural, err)
	}
	defer response.Body.Close()
	body := &boundedReader{Reader: response.Body}
	decoder := json.NewDecoder(body)
	for {
		body.reset()
		var e event
		if err := decoder.Decode(&e); err != nil {
			_, malformed := errors.AsType[*json.SyntaxError](err)
			if _, misshapen := errors.AsType[*json.UnmarshalTypeError](err); malformed || misshapen || errors.Is(err, errTooLarge) {
				return version, fmt.Errorf("watch %s: %w", resource.Plural, err)
			}
			if errors.Is(err, io.EOF) {
				return version, nil
			}
			// Load balancers cut idle streams. If the server is really gone, resuming says so.
			return version, ctx.Err()
		}
		seen, err := dispatch(e, h)
		if err != nil {
			return version, fmt.Errorf("watch %s: %w", resource.Plural, err)
		}
		version = seen
	}
}

type event struct {
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`
}

func dispatch[T Watched](e event, h Handler[T]) (version string, err error) {
	if e.Type == "ERROR" {
		status := &StatusError{Message: "the API server ended the watch with an error"}
		if err := json.Unmarshal(e.Object, status); err != nil {
			return "", err
		}
		return "", status
	}
	object := new(T)
	if err := json.Unmarshal(e.Object, object); err != nil {
		return "", err
	}
	// A watch resumed from no version would start at the present, and miss deletions.
	version = (*object).Meta().ResourceVersion
	if version == "" {
		return "", errors.New("an event has no resource version")
	}
	switch e.Type {
	case "ADDED", "MODIFIED":
		return version, passNamed(object, h.Put)
	case "DELETED":
		return version, passNamed(object, h.Delete)
	case "BOOKMARK":
		return version, nil
	}
	return "", fmt.Errorf("an event has the unknown type %q", e.Type)
}

func passNamed[T Watched](object *T, to func(*T) error) error {
	if (*object).Meta().Name == "" {
		return errors.New("the API server sent an object without a name")
	}
	return to(object)
}
