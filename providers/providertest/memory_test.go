package providertest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestHandlerTransportFailsAsAConnectionWould(t *testing.T) {
	served := 0
	transport := HandlerTransport(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served++
		if r.URL.Path == "/abort" {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.Copy(w, r.Body)
	}))

	response, err := transport.RoundTrip(httptest.NewRequest(http.MethodPost, "/echo", strings.NewReader("hello")))
	if err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(response.Body)
	if string(body) != "hello" || response.Header.Get("Date") == "" {
		t.Errorf("got %q with the headers %v", body, response.Header)
	}

	_, err = transport.RoundTrip(httptest.NewRequest(http.MethodPost, "/abort", nil))
	if !errors.Is(err, io.EOF) {
		t.Errorf("an aborted request gave %v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = transport.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodPost, "/echo", nil))
	if !errors.Is(err, context.Canceled) || served != 2 {
		t.Errorf("a cancelled request gave %v, and %d were served", err, served)
	}
}
