// Package revisions encodes what the author of a write saw.
package revisions
