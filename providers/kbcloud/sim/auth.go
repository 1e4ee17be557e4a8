package sim

import (
	"crypto/md5" //nolint:gosec // HTTP Digest prescribes it.
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
)

// The credentials that the simulator accepts: an API key for Digest, and a token for Bearer.
const (
	AccessKey = "simulator-access-key"
	SecretKey = "simulator-secret-key" //nolint:gosec // It opens only the simulator.
	Token     = "simulator-token"
)

const realm = "kubeblocks-cloud"

// authenticate checks Bearer or Digest (RFC 7616) credentials, and otherwise sends the challenge.
func (s *Server) authenticate(w http.ResponseWriter, r *http.Request) bool {
	scheme, credentials, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if (scheme == "Bearer" && credentials == Token) || (scheme == "Digest" && s.digestMatches(r, credentials)) {
		return true
	}
	for _, algorithm := range []string{"SHA-256", "MD5"} {
		w.Header().Add("WWW-Authenticate", fmt.Sprintf(`Digest realm=%q, nonce=%q, qop="auth", algorithm=%s`, realm, s.nonce, algorithm))
	}
	answer(w, 0, nil, refuse(http.StatusUnauthorized, "authentication failed"))
	return false
}

func (s *Server) digestMatches(r *http.Request, credentials string) bool {
	p := map[string]string{}
	for pair := range strings.SplitSeq(credentials, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		p[key] = strings.Trim(value, `"`)
	}
	hash := func(parts ...string) string {
		text := []byte(strings.Join(parts, ":"))
		if p["algorithm"] == "SHA-256" {
			return fmt.Sprintf("%x", sha256.Sum256(text))
		}
		return fmt.Sprintf("%x", md5.Sum(text)) //nolint:gosec // HTTP Digest prescribes it.
	}
	want := hash(hash(AccessKey, realm, SecretKey), s.nonce, p["nc"], p["cnonce"], "auth", hash(r.Method, r.RequestURI))
	return p["username"] == AccessKey && p["response"] == want
}
