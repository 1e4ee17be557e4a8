package apiserver

import "encoding/json"

// Kind is one served resource. All are namespaced.
type Kind struct {
	Group, Version, Plural, Name string
	// HasStatus serves its status subresource.
	HasStatus bool
}

// APIVersion is the group and version, as objects name them.
func (k *Kind) APIVersion() string { return k.Group + "/" + k.Version }

// Object is one object on the wire. Source is the simulator's own state that it was made from.
type Object[S any] struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   Metadata `json:"metadata"`
	Spec       any      `json:"spec,omitempty"`
	Status     any      `json:"status,omitempty"`

	Resource *Kind `json:"-"`
	Source   S     `json:"-"`
}

// Metadata is an object's.
type Metadata struct {
	Name              string            `json:"name"`
	Namespace         string            `json:"namespace"`
	UID               string            `json:"uid"`
	ResourceVersion   string            `json:"resourceVersion"`
	Generation        int64             `json:"generation"`
	CreationTimestamp string            `json:"creationTimestamp"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	OwnerReferences   []Owner           `json:"ownerReferences,omitempty"`
}

// Owner is one of an object's owner references.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	Controller bool   `json:"controller,omitempty"`
}

// Condition is one of a status.
type Condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Reason             string `json:"reason"`
	Message            string `json:"message"`
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	LastTransitionTime string `json:"lastTransitionTime,omitempty"`
}

type fields = map[string]any

// encode writes values that came from JSON or are plain structs.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}
