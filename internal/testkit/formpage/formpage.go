// Package formpage draws a form and posts it back as a browser would, for tests that are too many for a real one.
package formpage

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/views"
)

// Posted is what a browser sends for the form as it is drawn.
func Posted(f *form.Field) (url.Values, error) {
	var drawn strings.Builder
	if err := views.Fields(f, false).Render(context.Background(), &drawn); err != nil {
		return nil, err
	}
	// Like a browser, the parser drops a textarea's first newline and reads every carriage return as a newline.
	page, err := html.Parse(strings.NewReader(drawn.String()))
	if err != nil {
		return nil, err
	}
	inputs := url.Values{}
	add := func(control *html.Node, value string) {
		inputs.Add(attribute(control, "name"), strings.ReplaceAll(value, "\n", "\r\n"))
	}
	for node := range page.Descendants() {
		value, kind := attribute(node, "value"), attribute(node, "type")
		switch {
		case node.Type != html.ElementNode || has(node, "disabled"):
		case node.Data == "input" && (kind == "" || kind == "password"):
			add(node, strings.ReplaceAll(value, "\n", ""))
		case node.Data == "input" && (kind == "hidden" || has(node, "checked")):
			add(node, value)
		case node.Data == "textarea" && node.FirstChild == nil:
			add(node, "")
		case node.Data == "textarea":
			add(node, node.FirstChild.Data)
		case node.Data == "option" && node.Parent.Data == "select" && has(node, "selected"):
			add(node.Parent, value)
		}
	}
	return inputs, nil
}

func attribute(node *html.Node, name string) string {
	for _, attr := range node.Attr {
		if attr.Key == name {
			return attr.Val
		}
	}
	return ""
}

func has(node *html.Node, name string) bool {
	return slices.ContainsFunc(node.Attr, func(attr html.Attribute) bool { return attr.Key == name })
}
