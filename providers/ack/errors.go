package ack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers/rest"
)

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

// errorBody comes from Alibaba Cloud's gateway or from the service behind it. The two
// spell their fields in different letter case, which encoding/json does not mind.
type errorBody struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Denied  struct {
		Action string `json:"AuthAction"`
	} `json:"accessDeniedDetail"`
}

func (b errorBody) text() string {
	text := fmt.Sprintf("ACK: %s (%s).", strings.TrimSuffix(b.Message, "."), cmp.Or(b.Code, "no error code"))
	if b.Denied.Action != "" {
		return text + " The connection's RAM policy lacks " + b.Denied.Action + "."
	}
	return strings.TrimSpace(text + " " + advice[b.Code])
}

func parseError(e *rest.Error, _ *http.Request, answer rest.Answer) {
	var body errorBody
	if json.Unmarshal(answer.Body, &body) != nil || body.Code == "" {
		body.Code = ""
		body.Message = strings.TrimSpace(fmt.Sprintf("the answer was %d %s", answer.Status, http.StatusText(answer.Status)))
	}
	if body.Code == "SignatureDoesNotMatch" {
		// The gateway quotes the canonical request, which holds the STS token.
		body.Message = "the signature does not match"
	}
	e.Code = body.Code
	e.Detail = body.Message
	e.Message = body.text()
	e.Kind = "" // forPeople decides what a page shows.

	milliseconds, _ := strconv.ParseInt(answer.Header.Get("x-acs-retry-after"), 10, 32)
	e.RetryAfter = min(max(e.RetryAfter, time.Duration(milliseconds)*time.Millisecond), longestThrottle)
	// The vendor's SDKs take the header alone for throttling. After a 5xx that would not prove that nothing was done.
	askedToWait := milliseconds > 0 && e.Rejected
	e.Throttled = e.Throttled || askedToWait || strings.Contains(body.Code, "Throttling")
	// Without a code the answer may be a proxy's. A used nonce means that an earlier copy of the request did arrive.
	isFromACK := body.Code != "" && body.Code != "SignatureNonceUsed"
	e.Rejected = isFromACK && (e.Rejected || e.Throttled)
}

// errorCode is the vendor's code behind err, or "". The HTTP status decides nothing: an unknown key is a 404 too.
func errorCode(err error) string { return rest.ErrorOf(err).Code }

// retryAfter is how long ACK asked to be left alone, or 0.
func retryAfter(err error) time.Duration { return rest.ErrorOf(err).RetryAfter }

// isTransient reports an error that asking again later may not meet.
func isTransient(err error) bool {
	e := rest.ErrorOf(err)
	return err != nil && (!e.Rejected || e.Throttled)
}

// isRetryable leaves out an answer that came whole but makes no sense, since it would come again.
func isRetryable(err error) bool {
	return isTransient(err) && (rest.StatusOf(err) != 0 || rest.IsTransient(err))
}

// isGone reports that the cluster or the node pool really does not exist.
func isGone(err error) bool {
	code := errorCode(err)
	return code == "ErrorClusterNotFound" || code == "ErrorNodePoolNotFound"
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
