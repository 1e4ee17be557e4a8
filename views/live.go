package views

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/a-h/templ"
)

// Text is always escaped, so only Live can write these.
const (
	markPrefix = "<!--live"
	startMark  = markPrefix + "{-->"
	endMark    = markPrefix + "}-->"
)

type markingKey struct{}

// Live wraps one element, which must have an id and always be there, and keeps it current
// over the websocket. Nest it around rows, so that a change sends only its own row.
func Live() templ.Component { return live }

var live = templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
	children := templ.GetChildren(ctx)
	ctx = templ.ClearChildren(ctx)
	start, end := liveMarks(ctx)
	return templ.Join(markup(start), children, markup(end)).Render(ctx, w)
})

// liveMarks go around a live element. They are empty unless the hub is rendering.
func liveMarks(ctx context.Context) (start, end string) {
	if ctx.Value(markingKey{}) == nil {
		return "", ""
	}
	return startMark, endMark
}

// Fragment is the element inside one Live.
type Fragment struct {
	HTML string
	// Shell is HTML with each of Parts cut down to its id: while it stays the same, only parts have changed.
	Shell string
	Parts []Fragment
}

// Fragments renders a component and returns its outermost live elements.
func Fragments(ctx context.Context, component templ.Component) ([]Fragment, error) {
	var marked bytes.Buffer
	if err := component.Render(context.WithValue(ctx, markingKey{}, true), &marked); err != nil {
		return nil, err
	}
	page, _ := cutFragment(marked.String())
	return page.Parts, nil
}

// cutFragment reads up to the end mark that has no start, and returns what follows it.
func cutFragment(marked string) (fragment Fragment, rest string) {
	var html, shell strings.Builder
	for {
		text, after, _ := strings.Cut(marked, markPrefix)
		after, starts := strings.CutPrefix(after, startMark[len(markPrefix):])
		if !starts {
			rest = strings.TrimPrefix(after, endMark[len(markPrefix):])
			if fragment.Parts == nil {
				return Fragment{HTML: text, Shell: text}, rest
			}
			fragment.HTML = html.String() + text
			fragment.Shell = shell.String() + text
			return fragment, rest
		}
		var part Fragment
		part, marked = cutFragment(after)
		fragment.Parts = append(fragment.Parts, part)
		html.WriteString(text)
		html.WriteString(part.HTML)
		shell.WriteString(text)
		shell.WriteString("\x00" + part.ID())
	}
}

// ID is the id of the fragment's element.
func (f Fragment) ID() string {
	_, after, _ := strings.Cut(f.HTML, ` id="`)
	id, _, _ := strings.Cut(after, `"`)
	return id
}
