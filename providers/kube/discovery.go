package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

var errNotDiscovery = errors.New("the answer does not describe an API group")

// Versions lists the versions at which an API group is served. The error of a
// group that is not installed satisfies IsNotFound.
func (c *Client) Versions(ctx context.Context, group string) ([]string, error) {
	var answer struct {
		Versions []struct{ Version string }
	}
	if err := c.getPath(ctx, "/apis/"+url.PathEscape(group), &answer); err != nil {
		return nil, err
	}
	if len(answer.Versions) == 0 {
		return nil, errNotDiscovery
	}
	versions := make([]string, len(answer.Versions))
	for i, v := range answer.Versions {
		versions[i] = v.Version
	}
	return versions, nil
}

// Kinds lists what one version of a group serves, by kind.
func (c *Client) Kinds(ctx context.Context, group, version string) (map[string]Resource, error) {
	var answer struct {
		Resources []struct{ Name, Kind string }
	}
	if err := c.getPath(ctx, Resource{Group: group, Version: version}.root(), &answer); err != nil {
		return nil, err
	}
	if answer.Resources == nil {
		return nil, errNotDiscovery
	}
	kinds := map[string]Resource{}
	for _, r := range answer.Resources {
		if !strings.Contains(r.Name, "/") {
			kinds[r.Kind] = Resource{Group: group, Version: version, Plural: r.Name}
		}
	}
	return kinds, nil
}

// Schema decodes the OpenAPI schema that the server publishes for a kind into
// out. Any signed-in user may read it, unlike the kind's CustomResourceDefinition.
func (c *Client) Schema(ctx context.Context, resource Resource, kind string, out any) error {
	var document struct {
		Components struct{ Schemas map[string]json.RawMessage }
	}
	if err := c.getPath(ctx, "/openapi/v3"+resource.root(), &document); err != nil {
		return err
	}
	for name, schema := range document.Components.Schemas {
		if strings.HasSuffix(name, "."+resource.Version+"."+kind) {
			return json.Unmarshal(schema, out)
		}
	}
	return fmt.Errorf("the API server publishes no schema for %s %s", resource.APIVersion(), kind)
}
