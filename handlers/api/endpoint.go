package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/lists"
)

// Endpoint describes one resource. Path leaves out /api/v1, and names its parameters as "{id}".
type Endpoint struct {
	Method, Path, Summary string
	// Status is that of a success; 200 if zero.
	Status int
	// Reads marks a POST that changes nothing.
	Reads bool
}

func get(path, summary string) Endpoint {
	return Endpoint{Method: http.MethodGet, Path: path, Summary: summary}
}

func post(path, summary string) Endpoint {
	return Endpoint{Method: http.MethodPost, Path: path, Summary: summary}
}

// create is a POST that answers 201.
func create(path, summary string) Endpoint {
	return Endpoint{Method: http.MethodPost, Path: path, Summary: summary, Status: http.StatusCreated}
}

// compute is a POST that changes nothing.
func compute(path, summary string) Endpoint {
	return Endpoint{Method: http.MethodPost, Path: path, Summary: summary, Reads: true}
}

func put(path, summary string) Endpoint {
	return Endpoint{Method: http.MethodPut, Path: path, Summary: summary}
}

func remove(path, summary string) Endpoint {
	return Endpoint{Method: http.MethodDelete, Path: path, Summary: summary}
}

// handler answers an endpoint.
type handler[In, Out any] = func(ctx context.Context, caller auth.Caller, in *In) (Out, error)

// Resource adds an endpoint. In has huma's path, query and Body fields; Out is the answer's body.
func Resource[In, Out any](api *API, e Endpoint, handle handler[In, Out]) {
	type answer struct{ Body Out }
	huma.Register(api.huma, e.operation(answer{}), func(ctx context.Context, in *In) (*answer, error) {
		caller, _ := handlers.CallerFrom(ctx)
		body, err := handle(ctx, caller, in)
		if err != nil {
			return nil, refuse(ctx, err)
		}
		return &answer{body}, nil
	})
	api.routes[len(api.routes)-1].Reads = e.Reads
}

// operation describes the endpoint to huma. Its tag is the noun that the path starts with.
func (e Endpoint) operation(answer any) huma.Operation {
	noun := strings.Split(e.Path, "/")[1]
	noun, _, _ = strings.Cut(noun, ".")
	return huma.Operation{
		OperationID:                  huma.GenerateOperationID(e.Method, e.Path, answer),
		Method:                       e.Method,
		Path:                         apiPrefix + e.Path,
		Summary:                      e.Summary,
		Tags:                         []string{noun},
		DefaultStatus:                e.Status,
		MaxBodyBytes:                 maxAPIBody,
		RejectUnknownQueryParameters: true,
	}
}

// refuse turns an error into huma's answer, and keeps its cause for the guards and the log.
func refuse(ctx context.Context, err error) error {
	*ctx.Value(failureKey{}).(*error) = err
	return new(handlers.ProblemOf(err))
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
