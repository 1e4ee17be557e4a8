package ack

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const signingAlgorithm = "ACS3-HMAC-SHA256"

// sign sets the request's Authorization header. It covers the host, the content type and
// every x-acs-* header, so those must be final, and x-acs-content-sha256 must hash the body.
func sign(req *http.Request, keyID, secret string) {
	headers := map[string]string{"host": req.URL.Host}
	for name := range req.Header {
		if lower := strings.ToLower(name); lower == "content-type" || strings.HasPrefix(lower, "x-acs-") {
			headers[lower] = strings.TrimSpace(req.Header.Get(name))
		}
	}
	names := slices.Sorted(maps.Keys(headers))
	var block strings.Builder
	for _, name := range names {
		block.WriteString(name + ":" + headers[name] + "\n")
	}
	signedNames := strings.Join(names, ";")
	canonical := strings.Join([]string{
		req.Method, req.URL.EscapedPath(), encodeQuery(req.URL.Query()),
		block.String(), signedNames, headers["x-acs-content-sha256"],
	}, "\n")

	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(signingAlgorithm + "\n" + hexSHA256([]byte(canonical))))
	req.Header.Set("Authorization", signingAlgorithm+" Credential="+keyID+
		",SignedHeaders="+signedNames+",Signature="+hex.EncodeToString(mac.Sum(nil)))
}

// encodeQuery sorts and escapes as RFC 3986 asks, which differs from a form only in the space.
func encodeQuery(q url.Values) string {
	return strings.ReplaceAll(q.Encode(), "+", "%20")
}

func hexSHA256(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}
