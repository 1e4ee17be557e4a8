// Package roles prints the service account that Watchbill runs as in Kubernetes, and the roles that a provider binds to it.
package roles

import (
	"fmt"
	"strings"
)

// Account defines the namespace and the service account. It comes first in a stream of manifests.
const Account = `apiVersion: v1
kind: Namespace
metadata: {name: watchbill}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: watchbill, name: watchbill}
`

const bound = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules:
%[2]s---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, namespace: watchbill, name: watchbill}]
`

// Role is a ClusterRole.
type Role struct {
	Name string
	// Comment tells the reader of the manifests what it is for.
	Comment string
	// Rules is a YAML list that ends in a newline. It stays text so that its comments are printed.
	Rules string
}

// YAML defines the role and binds it to the account.
func (r Role) YAML() string {
	var text strings.Builder
	for line := range strings.SplitSeq(r.Comment, "\n") {
		text.WriteString("# " + line + "\n")
	}
	fmt.Fprintf(&text, bound, r.Name, r.Rules)
	return text.String()
}

// Join makes one stream of manifests, for kubectl apply.
func Join(manifests ...string) string { return strings.Join(manifests, "---\n") }
