package rest

import (
	"fmt"
	"io"
	"net/http"

	"example.com/watchbill/providers"
)

// readBody reads and closes a body of at most limit bytes that passes providers.CheckNesting.
// One that is declared to be larger is not read at all.
func readBody(response *http.Response, limit int64) ([]byte, error) {
	defer response.Body.Close()
	if response.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(body)) > limit {
		return nil, tooLarge(limit)
	}
	if err != nil {
		return nil, err
	}
	if err := providers.CheckNesting(body); err != nil {
		return nil, err
	}
	return body, nil
}

func tooLarge(limit int64) error {
	return fmt.Errorf("%w (%d MiB)", providers.ErrTooLarge, limit>>20)
}
