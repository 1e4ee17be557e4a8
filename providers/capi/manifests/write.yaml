# What actions and repairs write. No Secrets, and nothing in the workload clusters.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: watchbill-write}
rules:
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters]
  verbs: [create, patch, delete]
# Scaling the groups of a cluster that has no managed topology.
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinepools]
  verbs: [patch]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: ["*"]
  verbs: [patch]
# Turning approval on or off, and asking a health check for another pass.
- apiGroups: [cluster.x-k8s.io]
  resources: [clusterclasses]
  verbs: [patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinehealthchecks]
  verbs: [create, patch]
# Annotating a Machine. Only members of machine pools are deleted: they have no owner that repairs.
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [patch, delete]
# The approval itself.
- apiGroups: [cluster.x-k8s.io]
  resources: [machines/status]
  verbs: [patch]
- apiGroups: [watchbill.example.com]
  resources: [repairrequests]
  verbs: [create, delete]
- apiGroups: [watchbill.example.com]
  resources: [repairrequesttemplates]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: watchbill-write}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: watchbill-write}
subjects: [{kind: ServiceAccount, namespace: watchbill, name: watchbill}]
