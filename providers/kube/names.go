package kube

import (
	"regexp"
	"strings"
)

// The labels and annotations that Watchbill itself puts on objects, or reads from them.
const (
	OwnPrefix = "watchbill.example.com/"
	// AnnotationCreatedBy has the ID of the plan that made the object, by which a lost answer is recovered.
	AnnotationCreatedBy = OwnPrefix + "created-by-plan"
	// AnnotationGitOwner names the tool that manages the object from Git, or is "none".
	AnnotationGitOwner = OwnPrefix + "git-owner"
)

// DNSLabel matches the name of a namespace, and DNSName that of most other objects.
var (
	DNSLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)
	DNSName  = regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`)
)

// NameHelp explains DNSLabel beside a field.
const NameHelp = "Use lower-case letters, digits and hyphens, and start and end with a letter or digit."

// Key names an object among those of its kind.
func Key(namespace, name string) string { return namespace + "/" + name }

// SplitKey undoes Key.
func SplitKey(key string) (namespace, name string) {
	namespace, name, _ = strings.Cut(key, "/")
	return namespace, name
}
