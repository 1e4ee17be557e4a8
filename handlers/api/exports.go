package api

import (
	"context"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"example.com/watchbill/handlers"
	"example.com/watchbill/handlers/export"
	"example.com/watchbill/internal/model/auth"
	"example.com/watchbill/internal/model/filters"
)

// exportsResource is the files that the pages offer for download.
type exportsResource struct{ export.Files }

func (h exportsResource) register(api *API) {
	download(api, get("/clusters.csv", "Export clusters"), export.TypeCSV, h.Clusters)
	download(api, get("/clusters/{id}/members.csv", "Export a cluster's members"), export.TypeCSV, h.members)
	download(api, get("/connections.csv", "Export connections"), export.TypeCSV, h.Connections)
	download(api, get("/operations.csv", "Export operations"), export.TypeCSV, h.Operations)
	download(api, get("/repairs.csv", "Export repairs"), export.TypeCSV, h.Repairs)
	download(api, get("/repairs/coverage.csv", "Export who decides on each group's repairs"), export.TypeCSV, h.Coverage)
	download(api, get("/people.csv", "Export accounts"), export.TypeCSV, h.People)
	download(api, get("/audit.csv", "Export the audit log"), export.TypeCSV, h.Audit)
	download(api, get("/audit.jsonl", "Export the audit log as JSON Lines"), export.TypeJSONLines, h.AuditLines)
	download(api, get("/plans/{id}/file", "Export a plan or an operation as a change file"), export.TypeYAML, h.changeFile)
}

type membersOfCluster struct {
	ByID
	filters.Members
}

func (h exportsResource) members(ctx context.Context, caller auth.Caller, in membersOfCluster) (export.File, error) {
	return h.Members(ctx, caller, in.ID, in.Members)
}

type changeFileQuery struct {
	ByID
	Sensitive bool `query:"sensitive" doc:"Includes scripts and env values. Secrets are always left out."`
}

func (h exportsResource) changeFile(ctx context.Context, caller auth.Caller, in changeFileQuery) (export.File, error) {
	return h.ChangeFile(ctx, caller, in.ID, in.Sensitive)
}

// download adds an endpoint that answers with a file. A refusal is a problem in JSON, as anywhere else.
func download[In any](api *API, e Endpoint, contentType string, source export.Source[In]) {
	mediaType, _, _ := strings.Cut(contentType, ";")
	operation := e.operation(huma.StreamResponse{})
	operation.Responses = map[string]*huma.Response{
		"200":     {Description: "The file.", Content: map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Type: huma.TypeString}}}},
		"default": {Description: "Error", Content: map[string]*huma.MediaType{"application/problem+json": {Schema: api.problemSchema()}}},
	}
	huma.Register(api.huma, operation, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		caller, _ := handlers.CallerFrom(ctx)
		file, err := source(ctx, caller, *in)
		if err != nil {
			return nil, refuse(ctx, err)
		}
		send := func(answer huma.Context) {
			_, w := humago.Unwrap(answer)
			file.Send(ctx, w)
		}
		return &huma.StreamResponse{Body: send}, nil
	})
}

func (api *API) problemSchema() *huma.Schema {
	return api.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[handlers.Problem](), true, "")
}
