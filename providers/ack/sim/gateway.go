package sim

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// refusal is an error answer. The gateway and the service spell theirs differently.
type refusal struct {
	status        int
	code, message string
	fromGateway   bool
	deniedAction  string
}

func gatewayError(status int, code, message string) *refusal {
	return &refusal{status: status, code: code, message: message, fromGateway: true}
}

func serviceError(status int, code, format string, args ...any) *refusal {
	return &refusal{status: status, code: code, message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *refusal {
	return serviceError(http.StatusBadRequest, "InvalidParameter", format, args...)
}

func (e *refusal) body(host, requestID string) object {
	if e.fromGateway {
		return object{"RequestId": requestID, "HostId": host, "Code": e.code, "Message": e.message}
	}
	body := object{"requestId": requestID, "status": e.status, "code": e.code, "message": e.message}
	if e.deniedAction != "" {
		body["accessDeniedDetail"] = object{"AuthAction": e.deniedAction, "NoPermissionType": "ImplicitDeny"}
	}
	return body
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json;charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A client that left needs no answer.
}

const clockTolerance = 15 * time.Minute

var authorization = regexp.MustCompile(`^ACS3-HMAC-SHA256 Credential=([^,]+),SignedHeaders=([^,]+),Signature=([0-9a-f]{64})$`)

// authenticate checks a request as the API gateway does, following its own list of signed headers.
func (s *Server) authenticate(r *http.Request, body []byte) *refusal {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return gatewayError(http.StatusBadRequest, "IncompleteSignature", "The Authorization header is missing or malformed.")
	}
	if parts[1] != AccessKeyID {
		return gatewayError(http.StatusNotFound, "InvalidAccessKeyId.NotFound", "No such access key.")
	}
	signed := strings.Split(parts[2], ";")
	for name := range r.Header {
		name = strings.ToLower(name)
		if (strings.HasPrefix(name, "x-acs-") || name == "content-type") && !slices.Contains(signed, name) {
			return gatewayError(http.StatusBadRequest, "IncompleteSignature", "The header "+name+" is not signed.")
		}
	}
	if !slices.Contains(signed, "host") || !hmac.Equal([]byte(parts[3]), []byte(signature(r, signed, body, AccessKeySecret))) {
		return gatewayError(http.StatusBadRequest, "SignatureDoesNotMatch", "The signature differs from the one calculated here.")
	}
	if r.Header.Get("x-acs-security-token") != s.securityToken {
		return gatewayError(http.StatusBadRequest, "InvalidSecurityToken.Expired", "The security token is wrong or has expired.")
	}
	if r.Header.Get("x-acs-version") != "2015-12-15" {
		return gatewayError(http.StatusBadRequest, "InvalidVersion", "No such API version.")
	}
	sent, err := time.Parse("2006-01-02T15:04:05Z", r.Header.Get("x-acs-date"))
	if err != nil || time.Since(sent).Abs() > clockTolerance {
		return gatewayError(http.StatusBadRequest, "InvalidTimeStamp.Expired", "The request's time is more than 15 minutes off.")
	}
	if !s.nonces.add(r.Header.Get("x-acs-signature-nonce")) {
		return gatewayError(http.StatusBadRequest, "SignatureNonceUsed", "The nonce was used before.")
	}
	return nil
}

func signature(r *http.Request, signed []string, body []byte, secret string) string {
	query := r.URL.Query()
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(query)) {
		pairs = append(pairs, percentEncode(key)+"="+percentEncode(query.Get(key)))
	}
	canonical := sha256.New()
	fmt.Fprintf(canonical, "%s\n%s\n%s\n", r.Method, r.URL.EscapedPath(), strings.Join(pairs, "&"))
	for _, name := range signed {
		value := r.Header.Get(name)
		if name == "host" {
			value = r.Host
		}
		fmt.Fprintf(canonical, "%s:%s\n", name, strings.TrimSpace(value))
	}
	fmt.Fprintf(canonical, "\n%s\n%x", strings.Join(signed, ";"), sha256.Sum256(body))

	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "ACS3-HMAC-SHA256\n%x", canonical.Sum(nil))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func percentEncode(s string) string {
	const unreserved = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.~"
	var out strings.Builder
	for _, b := range []byte(s) {
		if strings.IndexByte(unreserved, b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}

// nonceLog remembers recent nonces in two generations, which bounds its memory.
type nonceLog struct{ current, previous map[string]bool }

const noncesPerGeneration = 5000

// add reports whether the nonce is new.
func (l *nonceLog) add(nonce string) bool {
	if nonce == "" || l.current[nonce] || l.previous[nonce] {
		return false
	}
	if l.current == nil || len(l.current) >= noncesPerGeneration {
		l.previous = l.current
		l.current = map[string]bool{}
	}
	l.current[nonce] = true
	return true
}
