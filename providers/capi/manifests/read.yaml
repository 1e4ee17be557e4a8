apiVersion: v1
kind: Namespace
metadata: {name: watchbill}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: watchbill, name: watchbill}
---
# Enough to show the fleet.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: watchbill-read}
rules:
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, clusterclasses, machinedeployments, machinepools, machines, machinehealthchecks]
  verbs: [get, list, watch]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: ["*"]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [watchbill.example.com]
  resources: [repairrequests, repairrequesttemplates]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: watchbill-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: watchbill-read}
subjects: [{kind: ServiceAccount, namespace: watchbill, name: watchbill}]
