package kube_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"example.com/watchbill/providers/kube"
)

// fixed answers every request the same, without a network.
type fixed struct {
	code int
	body []byte
}

func (f fixed) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: f.code, Body: io.NopCloser(bytes.NewReader(f.body))}, nil
}

// FuzzAnswer holds that only a whole list passes for one, that a watch always knows where to
// resume, and that a refusal always says something.
func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{
		`{"metadata":{"resourceVersion":"5"},"items":[` + widget("a", "1") + `]}`, `{"items":{}}`, `["items",[]]`, `{"items":[null]}`,
		`{"type":"ADDED","object":` + widget("a", "6") + `}{"type":"BOOKMARK","object":{}}`, `{"type":"ERROR","object":{}}`,
		`{"code":410,"message":"too old","details":{"causes":[{"field":"spec"}]}}`,
	} {
		f.Add([]byte(seed))
	}
	answer := &fixed{}
	client, err := kube.New(kube.Config{
		KubeconfigData: kubeconfig("http://127.0.0.1", ""), WrapTransport: func(http.RoundTripper) http.RoundTripper { return answer },
	})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		*answer = fixed{http.StatusOK, body}
		if _, err := kube.All[kube.Object](t.Context(), client, widgets, kube.Query{}); err == nil {
			var whole struct{ Items json.RawMessage }
			if err := json.NewDecoder(bytes.NewReader(body)).Decode(&whole); err != nil || whole.Items == nil {
				t.Errorf("it passed for a list: %v", err)
			}
		}
		named := func(o *kube.Object) error {
			if o.Metadata.Name == "" {
				t.Error("a watch passed on an object without a name")
			}
			return nil
		}
		version, err := kube.Watch(t.Context(), client, widgets, kube.Query{}, "1", kube.Handler[kube.Object]{Put: named, Delete: named})
		if version == "" {
			t.Errorf("the watch lost its place: %v", err)
		}
		answer.code = http.StatusConflict
		if err := client.Get(t.Context(), widgets.Named("n", "a"), nil); !kube.IsConflict(err) || err.Error() == "" {
			t.Errorf("the refusal became %q", err)
		}
	})
}

// FuzzProvidersKubeconfig only reads: a new client contacts nothing.
func FuzzProvidersKubeconfig(f *testing.F) {
	f.Add(kubeconfig("https://127.0.0.1", "token: made-up"))
	f.Add([]byte("{current-context: a, contexts: [{name: a}], clusters: [null], users: [{name: a, user: &u {extensions: [*u]}}]}"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if client, err := kube.New(kube.Config{KubeconfigData: file}); err == nil && client.Server() == "" {
			t.Error("the client has no server")
		}
	})
}
