# Kubernetes cannot limit this to kubeconfig Secrets. To narrow it, replace the binding with a
# RoleBinding in each namespace that holds Clusters.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: watchbill-kubeconfigs}
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: watchbill-kubeconfigs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: watchbill-kubeconfigs}
subjects: [{kind: ServiceAccount, namespace: watchbill, name: watchbill}]
