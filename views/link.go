// Package views has the pages and the design system as templ components without I/O.
package views

import (
	"context"
	"net/url"
	"strings"

	"github.com/a-h/templ"
)

type baseKey struct{}

// WithBase tells Link the sub-path under which Watchbill is served, such as "/console".
func WithBase(ctx context.Context, base string) context.Context {
	return context.WithValue(ctx, baseKey{}, base)
}

// Link is the one way to write an address: a path from Watchbill's root, then pairs of
// query names and values. Pairs with an empty value are left out.
func Link(ctx context.Context, path string, pairs ...string) templ.SafeURL {
	base, _ := ctx.Value(baseKey{}).(string)
	return templ.SafeURL(base + Address(path, pairs...))
}

// Address is Link without the sub-path, as routes and redirects name a page.
// A pair replaces what the path's own query has under that name.
func Address(path string, pairs ...string) string {
	if len(pairs) == 0 {
		return path
	}
	path, existing, _ := strings.Cut(path, "?")
	query, _ := url.ParseQuery(existing) // keeps what it can read
	for i := 0; i+1 < len(pairs); i += 2 {
		name, value := pairs[i], pairs[i+1]
		query.Del(name)
		if value != "" {
			query.Set(name, value)
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}
