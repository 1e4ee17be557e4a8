package kbcloud_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kbcloud/sim"
	pt "example.com/watchbill/providers/providertest"
)

func referenceDir(t *testing.T) string {
	shared := os.Getenv("WATCHBILL_REFERENCE")
	if shared == "" {
		t.Skip("WATCHBILL_REFERENCE is not set")
	}
	return filepath.Join(shared, "reference", "kubeblocks")
}

// contract checks traffic against the vendor's OpenAPI document.
type contract struct {
	doc *openapi3.T

	mu sync.Mutex
	// checked has a request for each operation whose successful answer was checked.
	checked map[string]*http.Request
}

func loadContract(t *testing.T, release sim.Release, dialect sim.Dialect) *contract {
	asJSON := func(dir, name string) []byte {
		text, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		converted, err := yaml.YAMLToJSON(text)
		check(t, err)
		return converted
	}
	// The document types a parameter's value as an object, though it is a number or a string.
	patches := [][]byte{[]byte(`{"components":{"schemas":{"parameterProp":{"properties":{"value":{"type":null},"default":{"type":null}}}}}}`)}
	patches = append(patches, asJSON("testdata", "more-calls.yaml"))
	if release == sim.Release22 {
		patches = append(patches, asJSON("testdata", "release-2.2.yaml"))
	}
	if dialect == sim.Attributes {
		// The attributes' enumeration says that it differs between builds; this one also lists the node group.
		patches = append(patches, asJSON(referenceDir(t), "attributes-dialect.merge-patch.yaml"))
		patches = append(patches, []byte(`{"components":{"schemas":{"instanceTemplateAttribute":
			{"enum":["env","annotations","labels","storageClass","availabilityZone","nodeGroup"]}}}}`))
	}
	document := asJSON(referenceDir(t), "openapi.yaml")
	for _, patch := range patches {
		var err error
		document, err = jsonpatch.MergePatch(document, patch)
		check(t, err)
	}
	doc, err := openapi3.NewLoader().LoadFromData(document)
	check(t, err)
	closed := map[*openapi3.Schema]bool{}
	for _, item := range doc.Paths.Map() {
		for _, operation := range item.Operations() {
			if body := operation.RequestBody; body != nil {
				forbidOtherFields(schemaOf(body.Value.Content), closed)
			}
			for _, response := range operation.Responses.Map() {
				forbidOtherFields(schemaOf(response.Value.Content), closed)
			}
		}
	}
	return &contract{doc: doc, checked: map[string]*http.Request{}}
}

func schemaOf(content openapi3.Content) *openapi3.SchemaRef {
	if media := content.Get("application/json"); media != nil {
		return media.Schema
	}
	return nil
}

// forbidOtherFields closes every object that names its fields. A server ignores a misspelt key in a request,
// and a field that only the simulator sends would hide that the adapter reads it in vain.
func forbidOtherFields(ref *openapi3.SchemaRef, closed map[*openapi3.Schema]bool) {
	if ref == nil || closed[ref.Value] {
		return
	}
	schema := ref.Value
	closed[schema] = true
	if len(schema.Properties) > 0 && schema.AdditionalProperties == (openapi3.AdditionalProperties{}) {
		schema.AdditionalProperties.Has = new(false)
	}
	for _, property := range schema.Properties {
		forbidOtherFields(property, closed)
	}
	if len(schema.AllOf) == 1 {
		forbidOtherFields(schema.AllOf[0], closed)
	}
	forbidOtherFields(schema.Items, closed)
	forbidOtherFields(schema.AdditionalProperties.Schema, closed)
}

// route finds the operation of a request; of several paths that fit, the one with the fewest parameters.
func (k *contract) route(r *http.Request) (route *routers.Route, params map[string]string) {
	asked := strings.Split(r.URL.Path, "/")
	for path, item := range k.doc.Paths.Map() {
		parts, found := strings.Split(path, "/"), map[string]string{}
		fits := slices.EqualFunc(parts, asked, func(part, value string) bool {
			if strings.HasPrefix(part, "{") {
				found[strings.Trim(part, "{}")] = value
				return true
			}
			return part == value
		})
		if operation := item.GetOperation(r.Method); fits && operation != nil && (route == nil || len(found) < len(params)) {
			route, params = &routers.Route{Spec: k.doc, Path: path, PathItem: item, Method: r.Method, Operation: operation}, found
		}
	}
	return route, params
}

// exchange lets the simulator answer, and says what is wrong with the request or the answer.
func (k *contract) exchange(s *sim.Server, r *http.Request) (*httptest.ResponseRecorder, error) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, r)
	route, params := k.route(r)
	if route == nil {
		return answer, errors.New("the document has no such operation")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if response := route.Operation.Responses.Status(answer.Code); response != nil && answer.Code < 300 {
		k.checked[r.Method+" "+route.Path] = r
		wantsBody := schemaOf(response.Value.Content) != nil && answer.Code != http.StatusNoContent
		if wantsBody != (answer.Body.Len() > 0) {
			return answer, errors.New("only one of the document and the answer has a body")
		}
	}
	for name := range r.URL.Query() {
		if route.Operation.Parameters.GetByInAndName("query", name) == nil {
			return answer, errors.New("the document has no query parameter " + name)
		}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	options := &openapi3filter.Options{
		AuthenticationFunc:    openapi3filter.NoopAuthenticationFunc,
		SkipSettingDefaults:   true,
		IncludeResponseStatus: answer.Code < 300,
	}
	options.WithCustomSchemaErrorFunc(func(err *openapi3.SchemaError) string {
		return strings.Join(err.JSONPointer(), "/") + ": " + err.Reason
	})
	request := &openapi3filter.RequestValidationInput{Request: r, PathParams: params, Route: route, Options: options}
	err := openapi3filter.ValidateRequest(r.Context(), request)
	if answer.Code != http.StatusNoContent {
		err = errors.Join(err, openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: request,
			Status:                 answer.Code,
			Header:                 answer.Header(),
			Body:                   io.NopCloser(bytes.NewReader(answer.Body.Bytes())),
			Options:                options,
		}))
	}
	return answer, err
}

func (k *contract) open(t *testing.T, s *sim.Server) *pt.Conn {
	return pt.Open(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) {
		answer, err := k.exchange(s, r)
		if err != nil && r.Context().Err() == nil {
			t.Errorf("%s %s: %v", r.Method, r.URL, err)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
}

func TestReferenceEveryRequestAndAnswerFitsTheDocument(t *testing.T) {
	for _, release := range releases {
		for _, dialect := range []sim.Dialect{sim.Fields, sim.Attributes} {
			t.Run(string(release)+" "+string(dialect), func(t *testing.T) {
				k := loadContract(t, release, dialect)
				options := sim.Options{Release: release, Dialect: dialect}
				for _, change := range changes {
					t.Run(change.Name, func(t *testing.T) {
						c := k.open(t, populated(t, options, 10))
						c.Apply(change.Ask(c))
					})
				}
				k.exerciseTheRest(t, options)
				k.wantEveryRouteChecked(t, populated(t, options, 0))
			})
		}
	}
}

// exerciseTheRest makes the calls, and fills the fields, that the ordinary changes do not.
func (k *contract) exerciseTheRest(t *testing.T, options sim.Options) {
	s := populated(t, options, 10)
	check(t, s.SetTags(mysql, "tier=gold"))
	c := k.open(t, s)
	c.Apply(tuned)
	c.Plan(copyShop)
	c.Plan(pt.Ask{Name: "restore", Cluster: mysql, Values: values{"name": "again"}})
	breakInstance(c, mysql, mysql+"-mysql-reporting-0", false)
	for _, ref := range c.Provider.(providers.Paneler).Panels(c.Cluster(mysql)) {
		c.Panel(pt.Ask{Name: ref.Name, Cluster: mysql, Group: ref.Group, Member: ref.Member})
	}
	for _, path := range []string{"/engineOptions/mysql", "/organizations/acme/clusterTags?clusterIds=" + c.Cluster(mysql).UID} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v1"+path, nil)
		r.Header.Set("Authorization", "Bearer "+sim.Token)
		_, err := k.exchange(s, r)
		check(t, err)
	}

	options.Pace = untilFinished.Pace
	c = k.open(t, populated(t, options, 10))
	op := c.Start(c.Plan(scale(postgres, "postgresql", values{"replicas": 4})))
	op.Advance()
	check(t, c.Provider.(providers.Controller).Control(t.Context(), op.Job(), ops.Cancel))
}

func (k *contract) wantEveryRouteChecked(t *testing.T, s *sim.Server) {
	mux, unchecked := http.NewServeMux(), map[string]bool{}
	for _, pattern := range s.Routes() {
		mux.Handle(pattern, http.NotFoundHandler())
		unchecked[pattern] = true
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, r := range k.checked {
		_, pattern := mux.Handler(r)
		delete(unchecked, pattern)
	}
	for pattern := range unchecked {
		t.Errorf("no successful answer of %s was checked", pattern)
	}
}

func TestReferenceTheCheckFindsAFieldThatTheReleaseLacks(t *testing.T) {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v1/organizations/acme/clusters", nil)
	r.Header.Set("Authorization", "Bearer "+sim.Token)
	_, err := loadContract(t, sim.Release22, sim.Fields).exchange(populated(t, sim.Options{Release: sim.Release23}, 1), r)
	if err == nil || !strings.Contains(err.Error(), `"project" is unsupported`) {
		t.Errorf("the listing of release 2.3 as that of 2.2: %v", err)
	}
}

func TestReferenceTheCheckFindsAWrongRequest(t *testing.T) {
	s := populated(t, sim.Options{}, 1)
	for dialect, body := range map[sim.Dialect]string{
		sim.Fields:     `{"component":"mysql","clasCode":"x"}`,
		sim.Attributes: `{"component":"mysql","instanceTemplates":[{"name":"core","classCode":"x"}]}`,
	} {
		path := "/api/v1/organizations/acme/clusters/" + mysql + "/vscale"
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader(body))
		r.Header.Set("Content-Type", "application/json")
		if _, err := loadContract(t, sim.Release23, dialect).exchange(s, r); err == nil || !strings.Contains(err.Error(), "unsupported") {
			t.Errorf("%s in the %s dialect: %v", body, dialect, err)
		}
	}
}

func TestReferenceEngineOptionsWorkAsTheyAre(t *testing.T) {
	c := open(t, sim.Options{MetadataDir: referenceDir(t)})
	weight := values{"env": values{"READ_WEIGHT": "3"}}
	for _, engine := range []string{"kafka", "mongodb", "postgresql", "redis"} {
		c.Apply(pt.Ask{Name: "create", Values: values{"name": "new-" + engine, "engine": engine}})
	}
	refused(c, create("mysql", nil), coreTemplate+"/env/READ_WEIGHT", "required")
	c.Apply(create("mysql", templates(values{"core": weight, "reporting": weight})))
	refused(c, scale("new-mongodb", "mongo-shard", templates(values{"data": values{"replicas": 3}})), "/instanceTemplates", "does not allow 4")
	refused(c, scale("new-kafka", "kafka-controller", values{"replicas": 2}), "/replicas", "steps of 2")
}
