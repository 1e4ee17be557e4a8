package kube

import (
	"fmt"
	"net/url"
	"strings"
	"time"
)

// Resource names a kind of object as its URL does. The core group is "".
type Resource struct {
	Group, Version, Plural string
}

// APIVersion is the value of an object's apiVersion field.
func (r Resource) APIVersion() string {
	return strings.TrimPrefix(r.Group+"/"+r.Version, "/")
}

func (r Resource) root() string {
	if r.Group == "" {
		return "/api/" + url.PathEscape(r.Version)
	}
	return "/apis/" + url.PathEscape(r.Group) + "/" + url.PathEscape(r.Version)
}

// Named refers to one object. The namespace is "" for a cluster-scoped kind.
func (r Resource) Named(namespace, name string) Ref {
	return Ref{Resource: r, Namespace: namespace, Name: name}
}

func (r Resource) path(namespace string) (string, error) {
	if namespace == "" {
		return r.root() + "/" + url.PathEscape(r.Plural), nil
	}
	return r.root() + "/namespaces/" + url.PathEscape(namespace) + "/" + url.PathEscape(r.Plural), checkSegment(namespace)
}

// Ref is the address of one object, or of a part of it.
type Ref struct {
	Resource
	Namespace, Name string
	// Subresource is a part with its own URL, such as "status".
	Subresource string
}

// Status refers to the object's status subresource.
func (r Ref) Status() Ref {
	r.Subresource = "status"
	return r
}

// Path is the object's URL path. It refuses a name that would address something else.
func (r Ref) Path() (string, error) {
	path, err := r.path(r.Namespace)
	if err != nil {
		return "", err
	}
	path += "/" + url.PathEscape(r.Name)
	if r.Subresource != "" {
		path += "/" + url.PathEscape(r.Subresource)
	}
	return path, checkSegment(r.Name)
}

// checkSegment applies the server's own rule for names in paths. An empty name
// would otherwise turn the deletion of an object into that of its whole collection.
func checkSegment(name string) error {
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/%") {
		return unsentError{fmt.Errorf("%q is not a valid Kubernetes name", name)}
	}
	return nil
}

// Object is embedded by the types that objects are decoded into.
type Object struct {
	Metadata Metadata `json:"metadata"`
}

// Meta gives generic code the object's metadata.
func (o Object) Meta() Metadata { return o.Metadata }

// Metadata is the part of an object's metadata that Watchbill reads.
type Metadata struct {
	Name              string            `json:"name,omitempty"`
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	Generation        int64             `json:"generation,omitempty"`
	CreationTimestamp time.Time         `json:"creationTimestamp,omitzero"`
	DeletionTimestamp time.Time         `json:"deletionTimestamp,omitzero"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	OwnerReferences   []OwnerReference  `json:"ownerReferences,omitempty"`
}

// Deleting reports whether the object is being deleted.
func (m Metadata) Deleting() bool { return !m.DeletionTimestamp.IsZero() }

// Annotated reports whether the annotation is present; many are markers with an empty value.
func (m Metadata) Annotated(key string) bool {
	_, ok := m.Annotations[key]
	return ok
}

// OwnerReference names an object that this one belongs to.
type OwnerReference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	Controller bool   `json:"controller,omitempty"`
}

// Condition is one entry of an object's status.conditions.
type Condition struct {
	Type               string    `json:"type"`
	Status             string    `json:"status"`
	Reason             string    `json:"reason,omitempty"`
	Message            string    `json:"message"`
	ObservedGeneration int64     `json:"observedGeneration,omitempty"`
	LastTransitionTime time.Time `json:"lastTransitionTime,omitzero"`
	// Severity is Error, Warning or Info in the older conditions of Cluster API.
	Severity string `json:"severity,omitempty"`
}

// True reports whether the condition holds.
func (c Condition) True() bool { return c.Status == "True" }

// False reports whether the condition is known not to hold. An absent or
// Unknown condition is neither true nor false.
func (c Condition) False() bool { return c.Status == "False" }

// Conditions is an object's status.conditions.
type Conditions []Condition

// Get returns the condition of that type, or the zero Condition.
func (list Conditions) Get(conditionType string) Condition {
	for _, c := range list {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

// ObjectRef is how one object names another in its namespace: by API version, or by API group alone.
type ObjectRef struct {
	APIGroup   string `json:"apiGroup"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}
