package kbcloud_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kbcloud/sim"
	pt "example.com/watchbill/providers/providertest"
)

// hasField follows a path such as "items[].status.phase". Like encoding/json, it ignores the case.
func hasField(schema *openapi3.SchemaRef, path string) bool {
	for part := range strings.FieldsSeq(strings.NewReplacer("[]", " [] ", ".", " ").Replace(path)) {
		if schema == nil {
			return false
		}
		outer := schema.Value
		if len(outer.AllOf) == 1 {
			outer = outer.AllOf[0].Value
		}
		schema = map[string]*openapi3.SchemaRef{"[]": outer.Items, "*": outer.AdditionalProperties.Schema}[part]
		for name, property := range outer.Properties {
			if strings.EqualFold(name, part) {
				schema = property
			}
		}
	}
	return schema != nil
}

// answerHas looks in the schema of a sampled call's answer. The kinds of log share a type, so any of them will do.
func (k *contract) answerHas(t *testing.T, call, path string) bool {
	return slices.ContainsFunc([]string{"slow", "error", "running"}, func(kind string) bool {
		address := strings.NewReplacer("GET ", "", "{kind}", kind, "{", "", "}", "").Replace(call)
		route, _ := k.route(httptest.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
		if route == nil {
			t.Fatalf("the document lacks %s", call)
		}
		return hasField(schemaOf(route.Operation.Responses.Status(http.StatusOK).Value.Content), path)
	})
}

// mayLack lists the fields that the adapter reads where they can be absent, by the sampled call's title.
func mayLack(release sim.Release) map[string][]string {
	// One function pages through lists with either envelope.
	lacking := map[string][]string{"Backups": {"pagination"}, "Tasks": {"pageResult"}, "Audit events": {"pageResult"}}
	// One type bounds counts and sizes, and only counts can exclude values.
	lacking["Resource limits"] = []string{"items[].volumes[].excludes"}
	if release == sim.Release22 {
		lacking["Databases"] = []string{"items[].project", "items[].tags"}
	}
	return lacking
}

func TestReferenceEveryFieldThatIsReadIsInItsAnswer(t *testing.T) {
	for _, release := range releases {
		// The adapter reads the fields of both dialects, so either may have one.
		fields, attributes := loadContract(t, release, sim.Fields), loadContract(t, release, sim.Attributes)
		c := open(t, sim.Options{Release: release})
		c.Apply(pt.Ask{Name: "restart", Cluster: redis})
		c.Restart() // so that no answer comes from its cache
		var unread []string
		for _, result := range c.Provider.(providers.Sampler).Sample(t.Context()) {
			if len(result.Shape) == 0 {
				unread = append(unread, result.Title)
			}
			for _, path := range result.Reads {
				isExcused := slices.ContainsFunc(mayLack(release)[result.Title], func(prefix string) bool {
					return strings.HasPrefix(strings.ToLower(path), strings.ToLower(prefix))
				})
				if !isExcused && !fields.answerHas(t, result.Call, path) && !attributes.answerHas(t, result.Call, path) {
					t.Errorf("on release %s, %s has no %s", release, result.Call, path)
				}
			}
		}
		// The password is a bare string.
		want := map[sim.Release][]string{sim.Release22: {"The root password"}, sim.Release23: {"Tags", "The root password"}}[release]
		if !slices.Equal(unread, want) {
			t.Errorf("on release %s these were not read, so their fields are unchecked: %q", release, unread)
		}
	}
}
