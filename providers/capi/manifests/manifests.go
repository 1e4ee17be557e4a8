// Package manifests holds what Watchbill needs installed in a Cluster API management cluster.
package manifests

import (
	_ "embed"
	"strings"
)

// The kinds through which a MachineHealthCheck asks for approval, and the template that Watchbill makes.
const (
	Group        = "watchbill.example.com"
	Version      = "v1alpha1"
	APIVersion   = Group + "/" + Version
	RequestKind  = "RepairRequest"
	TemplateKind = "RepairRequestTemplate"
	TemplateName = "approval"
)

// The ClusterRoles that the manifests define. Each adds to the one before it.
const (
	ReadRole       = "watchbill-read"
	WriteRole      = "watchbill-write"
	KubeconfigRole = "watchbill-kubeconfigs"
)

var (
	//go:embed read.yaml
	read string
	//go:embed write.yaml
	write string
	//go:embed repairs.yaml
	repairs string
	//go:embed kubeconfigs.yaml
	kubeconfigs string
)

// Options choose how much Watchbill may do.
type Options struct {
	// ReadOnly leaves out the repair kinds and every right to write.
	ReadOnly bool
	// Kubeconfigs adds the right to read Secrets, which handing out a cluster's kubeconfig needs.
	Kubeconfigs bool
}

// YAML returns the manifests, for kubectl apply.
func YAML(options Options) string {
	parts := []string{read}
	if !options.ReadOnly {
		parts = append(parts, write, repairs)
	}
	if options.Kubeconfigs {
		parts = append(parts, kubeconfigs)
	}
	return strings.Join(parts, "---\n")
}
