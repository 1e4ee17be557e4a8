package handlers

import (
	"context"
	"net/http"
	"path"
	"reflect"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/danielgtaylor/huma/v2/casing"
	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/lists"
)

const (
	apiPrefix  = "/api/v1"
	maxAPIBody = 2 << 20
)

// Resourceful is a feature that has a part in the JSON API.
type Resourceful interface {
	Resources(api *API)
}

// API is /api/v1 and its OpenAPI document, which is generated from the resources' types.
type API struct {
	huma   huma.API
	routes []Route
}

// NewAPI gathers the resources of the features that have any.
func NewAPI(version, basePath string, features []Feature) *API {
	api := &API{}
	api.huma = huma.NewAPI(huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "Watchbill", Version: version},
			Servers: []*huma.Server{{URL: "/" + strings.Trim(basePath, "/")}},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", schemaNamer()),
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{"token": {}}},
		},
		Formats:       huma.DefaultFormats,
		DefaultFormat: echo.MIMEApplicationJSON,
	}, routeCollector{api})
	for _, feature := range features {
		if resourceful, ok := feature.(Resourceful); ok {
			resourceful.Resources(api)
		}
	}
	return api
}

// schemaNamer names schemas after their types, with the package in front where two share a name.
func schemaNamer() func(reflect.Type, string) string {
	packageOf := map[string]string{}
	return func(t reflect.Type, hint string) string {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		name := huma.DefaultSchemaNamer(t, hint)
		if first, isTaken := packageOf[name]; isTaken && first != t.PkgPath() {
			return casing.Camel(path.Base(t.PkgPath())) + name
		}
		packageOf[name] = t.PkgPath()
		return name
	}
}

// Routes lists every resource, and the OpenAPI document.
func (api *API) Routes() []Route {
	document := func(c echo.Context) error { return c.JSON(http.StatusOK, api.huma.OpenAPI()) }
	return append(api.routes, Route{Method: http.MethodGet, Path: "/api/openapi.json", Handle: document, Public: true})
}

// Endpoint describes one resource. Path leaves out /api/v1, and names its parameters as "{id}".
type Endpoint struct {
	Method, Path, Summary string
	// Status is that of a success; 200 if zero.
	Status int
	// Reads marks a POST that changes nothing.
	Reads bool
}

// Resource adds an endpoint. In has huma's path, query and Body fields; Out is the answer's body.
func Resource[In, Out any](api *API, e Endpoint, handle func(ctx context.Context, caller auth.Caller, in *In) (Out, error)) {
	type answer struct{ Body Out }
	huma.Register(api.huma, huma.Operation{
		OperationID: huma.GenerateOperationID(e.Method, e.Path, answer{}), Method: e.Method, Path: apiPrefix + e.Path, Summary: e.Summary,
		Tags: strings.Split(e.Path, "/")[1:2], DefaultStatus: e.Status, MaxBodyBytes: maxAPIBody, RejectUnknownQueryParameters: true,
	}, func(ctx context.Context, in *In) (*answer, error) {
		caller, _ := CallerFrom(ctx)
		body, err := handle(ctx, caller, in)
		if err != nil {
			*ctx.Value(failureKey{}).(*error) = err
			return nil, new(ProblemOf(err))
		}
		return &answer{body}, nil
	})
	api.routes[len(api.routes)-1].Reads = e.Reads
}

// ByID is the input of a resource that takes only an id.
type ByID struct {
	ID string `path:"id"`
}

// Done is the answer of a resource that has nothing more to say.
type Done struct{}

// Paged is the paging part of a list's input.
type Paged struct {
	Cursor string `query:"cursor" doc:"The next or previous of an earlier answer."`
	Limit  int    `query:"limit" minimum:"1" doc:"50 by default. At most 500 are returned."`
}

// Paging is the input as the use cases take it.
func (p Paged) Paging() lists.Paging { return lists.Paging{Cursor: p.Cursor, Limit: p.Limit} }

// WholeList answers with a list that is never paged.
func WholeList[T any](items []T) lists.Page[T] {
	return lists.Page[T]{Items: append([]T{}, items...), Total: len(items)}
}

// failureKey holds the cause of a resource's failure, which goes on to the guards and the log.
type failureKey struct{}

// routeCollector has huma's operations join the one route table, behind the same guards as pages.
type routeCollector struct{ api *API }

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func (r routeCollector) Handle(op *huma.Operation, handle func(huma.Context)) {
	r.api.routes = append(r.api.routes, Route{
		Method: op.Method, Path: pathParameter.ReplaceAllString(op.Path, ":$1"),
		Handle: func(c echo.Context) (failure error) {
			request := c.Request().Clone(context.WithValue(c.Request().Context(), failureKey{}, &failure))
			for _, name := range c.ParamNames() {
				request.SetPathValue(name, c.Param(name))
			}
			// The API speaks only JSON, whatever curl calls its data.
			request.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
			handle(humago.NewContext(op, request, c.Response()))
			return failure
		},
	})
}

func (routeCollector) ServeHTTP(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }

func (p *Problem) Error() string { return p.Detail }

// GetStatus is for huma.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType is for huma.
func (*Problem) ContentType(string) string { return "application/problem+json" }

// huma reports malformed requests through a package variable.
func init() {
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		problem := &Problem{Title: http.StatusText(status), Status: status, Detail: message, Code: apperr.Invalid}
		for _, cause := range causes {
			found := form.Problem{Message: cause.Error()}
			if detailer, ok := cause.(huma.ErrorDetailer); ok {
				// The value is left out: it may be a whole body, with secrets.
				_, location, _ := strings.Cut(detailer.ErrorDetail().Location, ".")
				found = form.Problem{Path: "/" + strings.ReplaceAll(location, ".", "/"), Message: detailer.ErrorDetail().Message}
			}
			problem.Errors = append(problem.Errors, found)
		}
		return problem
	}
}
