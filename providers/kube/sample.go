package kube

import (
	"context"
	"encoding/json"

	"example.com/watchbill/providers/sample"
)

const sampleSize = "50"

// Sample reads the first few of the selected objects, to be compared with T under sample.Sampler.Try.
func Sample[T any](ctx context.Context, c *Client, resource Resource, q Query) error {
	r, err := q.request(resource)
	if err != nil {
		return err
	}
	r.query.Set("limit", sampleSize)
	var body json.RawMessage
	_, err = c.exchange(ctx, r, &body)
	sample.Answered(ctx, r.path, body, Code(err), err)
	if err != nil {
		return err
	}
	var page struct{ Items []T }
	sample.DecodedInto(ctx, r.path, &page)
	return json.Unmarshal(body, &page)
}
