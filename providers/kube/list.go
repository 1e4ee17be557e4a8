package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

const pageSize = "500"

// Query selects objects of one kind.
type Query struct {
	// Namespace is "" for all namespaces.
	Namespace string
	// Labels and Fields are selectors in Kubernetes' syntax.
	Labels, Fields string
	// Cached lets the server answer from its watch cache, which is much quicker
	// and may be a moment old.
	Cached bool

	// unpaged asks for everything in one answer.
	unpaged bool
}

func (q Query) request(resource Resource) (request, error) {
	query := url.Values{}
	if q.Labels != "" {
		query.Set("labelSelector", q.Labels)
	}
	if q.Fields != "" {
		query.Set("fieldSelector", q.Fields)
	}
	path, err := resource.path(q.Namespace)
	return request{method: http.MethodGet, path: path, query: query}, err
}

// All returns the selected objects. For a whole fleet use List.
func All[T any](ctx context.Context, c *Client, resource Resource, q Query) ([]T, error) {
	var all []T
	_, err := List(ctx, c, resource, q, func(item *T) error {
		all = append(all, *item)
		return nil
	})
	return all, err
}

// List passes each selected object to visit as it arrives, so that only one is
// in memory at a time. It returns the resource version to watch from. After an
// error the listing is incomplete.
func List[T any](ctx context.Context, c *Client, resource Resource, q Query, visit func(*T) error) (resourceVersion string, err error) {
	r, err := q.request(resource)
	if err != nil {
		return "", err
	}
	if !q.unpaged {
		r.query.Set("limit", pageSize)
	}
	if q.Cached {
		r.query.Set("resourceVersion", "0")
	}
	for {
		page, err := listPage(ctx, c, r, visit)
		switch {
		case err != nil:
			return "", fmt.Errorf("list %s: %w", resource.Plural, err)
		case page.Continue == "":
			return page.ResourceVersion, nil
		case page.Continue == r.query.Get("continue"):
			return "", fmt.Errorf("list %s: the API server sent the same page twice", resource.Plural)
		}
		r.query.Del("resourceVersion")
		r.query.Set("continue", page.Continue)
	}
}

var errNotAList = errors.New("the answer is not a list")

type pageMetadata struct{ ResourceVersion, Continue string }

func listPage[T any](ctx context.Context, c *Client, r request, visit func(*T) error) (page pageMetadata, err error) {
	response, err := c.send(ctx, r)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	body := &boundedReader{Reader: response.Body}
	decoder := json.NewDecoder(body)
	if opening, err := decoder.Token(); err != nil || opening != json.Delim('{') {
		return page, cmp.Or(err, errNotAList)
	}
	sawItems := false
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return page, err
		}
		switch key {
		case "items":
			sawItems = true
			err = visitItems(decoder, body, visit)
		case "metadata":
			err = decoder.Decode(&page)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return page, err
		}
	}
	// Neither a cut-off answer nor a proxy's stray JSON may pass for an empty fleet.
	if _, err := decoder.Token(); err != nil {
		return page, fmt.Errorf("the answer was cut off: %w", err)
	}
	if !sawItems {
		return page, errNotAList
	}
	return page, nil
}

func visitItems[T any](decoder *json.Decoder, body *boundedReader, visit func(*T) error) error {
	if opening, err := decoder.Token(); err != nil || opening == nil {
		return err
	} else if opening != json.Delim('[') {
		return errNotAList
	}
	for decoder.More() {
		body.reset()
		item := new(T)
		if err := decoder.Decode(item); err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}
