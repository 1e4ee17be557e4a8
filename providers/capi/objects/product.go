package objects

import (
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube/connection"
)

// Product describes Cluster API to the toolkit.
var Product = connection.Product{
	Title:    "Cluster API",
	Server:   "management cluster",
	Group:    APIGroup,
	Versions: []string{V1beta1, V1beta2},
	Plural:   "clusters",
	Budget:   providers.Budget{Watching: 4000, Operating: 2000, Asking: 2000},
}

// Explain words an error of the API server for people.
func Explain(err error) error { return Product.Explain(err) }

// ErrCannotStop answers a control that an operation does not offer.
var ErrCannotStop = apperr.Errorf(apperr.Conflict,
	"Cluster API cannot stop a change once it is made. Pause the cluster, or plan the change back.")
