package capi

import (
	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube/connection"
)

// product describes Cluster API to the toolkit.
var product = connection.Product{
	Title:    "Cluster API",
	Server:   "management cluster",
	Group:    apiGroup,
	Versions: []string{v1beta1, v1beta2},
	Plural:   "clusters",
	Budget:   providers.Budget{Watching: 4000, Operating: 2000, Asking: 2000},
}

// explain words an error of the API server for people.
func explain(err error) error { return product.Explain(err) }

// errCannotStop answers a control that an operation does not offer.
var errCannotStop = apperr.Errorf(apperr.Conflict,
	"Cluster API cannot stop a change once it is made. Pause the cluster, or plan the change back.")
