package example

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
)

func newClient(options providers.Options, baseURL string, credential providers.Credential, backoff time.Duration) *rest.Client {
	return rest.New(options, rest.Config{
		BaseURL: baseURL,
		Budget:  providers.Budget{Watching: 60, Operating: 120, Asking: 120},
		Retry:   rest.Retry{Backoff: backoff},
		Sign: func(request *http.Request, _ []byte) error {
			token, err := options.Read(credential)
			if err != nil {
				return err
			}
			request.Header.Set("Authorization", "Bearer "+token)
			return nil
		},
		ParseError: parseError,
	})
}

func parseError(e *rest.Error, _ *http.Request, answer rest.Answer) {
	var body struct {
		Message string `json:"message"`
	}
	if json.Unmarshal(answer.Body, &body) == nil && body.Message != "" {
		e.Message = "Example Cloud says: " + body.Message
	}
	if answer.Status == http.StatusNotFound {
		e.Kind = apperr.NotFound
	}
}

// cluster is a cluster as the API shows it.
type cluster struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
	Ready int    `json:"ready"`
	// Revision goes up with each change, and LastRequest names the request that made the latest.
	Revision    int    `json:"revision"`
	LastRequest string `json:"lastRequest"`
}

func clusterPath(id string) string { return "/clusters/" + url.PathEscape(id) }

func get[T any](ctx context.Context, api *rest.Client, path string) (T, error) {
	var decoded T
	answer, err := api.Get(ctx, path)
	if err != nil {
		return decoded, err
	}
	err = json.Unmarshal(answer.Body, &decoded)
	return decoded, err
}
