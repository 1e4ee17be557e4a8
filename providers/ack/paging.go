package ack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"

	"example.com/watchbill/providers/sample"
)

// listing names the parts of a paged call, which the service spells in more than one way.
type listing struct {
	action, path          string
	query                 url.Values
	items, info           string
	numberKey, perPageKey string
	// perPage is set where the vendor documents a larger page than the default.
	perPage int
}

const (
	// defaultPerPage is the lowest limit that any of the vendor's SDKs gives. Some lists have none documented.
	defaultPerPage = 50
	maxPages       = 500
)

type pageInfo struct {
	Total int `json:"total_count"`
}

func page[T any](ctx context.Context, c *client, l listing, number int) (items []T, total int, err error) {
	query := url.Values{
		cmp.Or(l.numberKey, "page_number"): {strconv.Itoa(number)},
		cmp.Or(l.perPageKey, "page_size"):  {strconv.Itoa(cmp.Or(l.perPage, defaultPerPage))},
	}
	for key, values := range l.query {
		query[key] = values
	}
	var answer map[string]json.RawMessage
	if err := c.get(ctx, l.action, l.path, query, &answer); err != nil {
		return nil, 0, err
	}
	var info pageInfo
	sample.DecodedInto(ctx, l.path, &info, cmp.Or(l.info, "page_info"))
	sample.DecodedInto(ctx, l.path, &items, l.items)
	// Without its paging block, stray JSON from a proxy would pass for an empty list.
	err = json.Unmarshal(answer[cmp.Or(l.info, "page_info")], &info)
	if raw := answer[l.items]; err == nil && raw != nil {
		err = json.Unmarshal(raw, &items)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("the answer to %s is not the list expected: %w", l.action, err)
	}
	return items, info.Total, nil
}

// allPages reads to the promised total or to an empty page; pages may be shorter than asked.
// A total that moves means that items have shifted between pages, and one may have been missed.
func allPages[T any](ctx context.Context, c *client, l listing) (all []T, total int, err error) {
	for number := 1; number <= maxPages; number++ {
		items, nowTotal, err := page[T](ctx, c, l, number)
		if err != nil {
			return nil, 0, err
		}
		if number > 1 && nowTotal != total {
			return nil, 0, fmt.Errorf("the list of %s changed while it was being read", l.items)
		}
		all = append(all, items...)
		total = nowTotal
		if len(items) == 0 || len(all) >= total {
			return all, total, nil
		}
	}
	return nil, 0, fmt.Errorf("the list of %s has more than %d pages", l.items, maxPages)
}
