package revisions

import (
	"encoding/base64"
	"encoding/json"

	"example.com/watchbill/internal/model/apperr"
)

// Encode packs a snapshot of what a reader is shown into an opaque revision.
// A write that brings it back can be told not only that something has changed, but what.
func Encode(snapshot any) string {
	encoded, _ := json.Marshal(snapshot) // snapshots hold only strings and numbers
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// Decode returns the snapshot that a write was made from. A write without a revision takes things as they are.
func Decode[T any](revision string, current T) (T, error) {
	if revision == "" {
		return current, nil
	}
	var seen T
	encoded, err := base64.RawURLEncoding.DecodeString(revision)
	if err != nil || json.Unmarshal(encoded, &seen) != nil {
		return seen, apperr.Errorf(apperr.Conflict, "This was made from a revision that Watchbill does not know. Look again, then try once more.")
	}
	return seen, nil
}
