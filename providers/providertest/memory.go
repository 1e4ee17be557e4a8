package providertest

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"testing"
	"time"

	"example.com/watchbill/providers"
)

// InMemory is Simulated without a socket. It is quicker, and inside synctest.Test the provider's waits take no time.
// Answers are buffered, so it does not suit an API that streams.
func InMemory(t testing.TB, definition providers.Definition, simulator providers.Simulator) Setup {
	t.Helper()
	t.Cleanup(func() { closeSimulator(t, simulator) })
	setup := simulatedAt(t, definition, simulator, "http://127.0.0.1")
	setup.Transport = HandlerTransport(simulator)
	return setup
}

// HandlerTransport hands each request straight to the handler. If that aborts, the request fails as on a closed connection.
func HandlerTransport(handler http.Handler) http.RoundTripper {
	return RoundTripper(func(request *http.Request) (*http.Response, error) {
		body := cmp.Or[io.ReadCloser](request.Body, http.NoBody)
		defer body.Close()
		if err := request.Context().Err(); err != nil {
			return nil, err
		}
		reportConnected(request)

		received := request.Clone(request.Context())
		received.RequestURI = request.URL.RequestURI()
		received.Body = body
		answer := httptest.NewRecorder()
		answer.Header().Set("Date", time.Now().UTC().Format(http.TimeFormat))
		err := serve(handler, answer, received)
		if err = cmp.Or(err, request.Context().Err()); err != nil {
			return nil, err
		}
		response := answer.Result()
		response.Request = request
		return response, nil
	})
}

func serve(handler http.Handler, w http.ResponseWriter, r *http.Request) (err error) {
	defer func() {
		cause := recover()
		panicked, _ := cause.(error)
		if errors.Is(panicked, http.ErrAbortHandler) {
			err = io.EOF
		} else if cause != nil {
			panic(cause)
		}
	}()
	handler.ServeHTTP(w, r)
	return nil
}

// reportConnected tells the client that the request may have left. A client that never
// got a connection knows that nothing was sent, and would not look for the effect.
func reportConnected(request *http.Request) {
	trace := httptrace.ContextClientTrace(request.Context())
	if trace != nil && trace.GotConn != nil {
		trace.GotConn(httptrace.GotConnInfo{})
	}
}
