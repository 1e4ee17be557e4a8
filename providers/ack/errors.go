package ack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
)

// apiError is a refusal by Alibaba Cloud's gateway or by the service behind it. The two
// spell their fields in different letter case, which encoding/json does not mind.
type apiError struct {
	Code      string `json:"code"`
	Message   string `json:"message"`
	RequestID string `json:"requestId"`
	Denied    struct {
		Action string `json:"AuthAction"`
	} `json:"accessDeniedDetail"`

	status int
	// slowDown is throttling that the status or a header tells of, whatever the code.
	slowDown   bool
	retryAfter time.Duration
}

// longestThrottle is the longest that the vendor's SDKs wait.
const longestThrottle = 2 * time.Minute

// advice says what to do about the errors whose own message does not.
var advice = map[string]string{
	"InvalidAccessKeyId.NotFound":               "Check the connection's access key ID.",
	"SignatureDoesNotMatch":                     "Check the connection's access key secret.",
	"InvalidSecurityToken.Expired":              "Renew the connection's STS token.",
	"InvalidTimeStamp.Expired":                  "Set the clock of the machine that runs Watchbill.",
	"MissingAuth.AliyunOOSLifecycleHook4CSRole": "Grant the account the service role AliyunOOSLifecycleHook4CSRole.",
}

func readError(response *http.Response, body []byte) *apiError {
	e := &apiError{status: response.StatusCode}
	if json.Unmarshal(body, e) != nil || e.Code == "" {
		e.Code, e.Message = "", "the answer was "+response.Status
	}
	if e.Code == "SignatureDoesNotMatch" {
		// The gateway quotes the canonical request, which holds the STS token.
		e.Message = "the signature does not match"
	}
	milliseconds, _ := strconv.ParseInt(response.Header.Get("x-acs-retry-after"), 10, 32)
	e.retryAfter = min(max(time.Duration(milliseconds)*time.Millisecond, providers.RetryAfter(response.Header)), longestThrottle)
	// The vendor's SDKs take the header alone for throttling. After a 5xx that would not prove that nothing was done.
	e.slowDown = e.status == http.StatusTooManyRequests || milliseconds > 0 && providers.IsRejected(e.status)
	return e
}

func (e *apiError) Error() string {
	text := fmt.Sprintf("ACK: %s (%s).", strings.TrimSuffix(e.Message, "."), cmp.Or(e.Code, "no error code"))
	if e.Denied.Action != "" {
		return text + " The connection's RAM policy lacks " + e.Denied.Action + "."
	}
	return strings.TrimSpace(text + " " + advice[e.Code])
}

func (e *apiError) HTTPStatus() int { return e.status }

// errorCode is the vendor's code behind err, or "". The HTTP status decides nothing: an unknown key is a 404 too.
func errorCode(err error) string {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e.Code
	}
	return ""
}

func isThrottled(err error) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && (e.slowDown || strings.Contains(e.Code, "Throttling"))
}

// retryAfter is how long ACK asked to be left alone, or 0.
func retryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e.retryAfter
	}
	return 0
}

// isGone reports that the cluster or the node pool really does not exist.
func isGone(err error) bool {
	code := errorCode(err)
	return code == "ErrorClusterNotFound" || code == "ErrorNodePoolNotFound"
}

// isRefusal reports that ACK itself turned the call down, and so did not act on it.
// A used nonce means that an earlier copy of the request did arrive.
func isRefusal(err error) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && e.Code != "" && e.Code != "SignatureNonceUsed" && (providers.IsRejected(e.status) || isThrottled(err))
}

// forPeople turns ACK's refusal of a read into an error that a page may show.
func forPeople(err error) error {
	switch {
	case isGone(err):
		return apperr.Errorf(apperr.NotFound, "ACK no longer has this cluster or node pool.")
	case errorCode(err) != "":
		return apperr.Errorf(apperr.Unavailable, "%s", err)
	}
	return err
}

// isPassing reports an error that asking again later may not meet.
func isPassing(err error) bool {
	return err != nil && (!isRefusal(err) || isThrottled(err))
}
