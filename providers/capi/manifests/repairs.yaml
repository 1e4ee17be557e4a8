# A MachineHealthCheck whose remediation template is of this kind asks before it repairs.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: repairrequesttemplates.watchbill.example.com
  labels: {cluster.x-k8s.io/v1beta1: v1alpha1, cluster.x-k8s.io/v1beta2: v1alpha1}
spec:
  group: watchbill.example.com
  scope: Namespaced
  names: {kind: RepairRequestTemplate, plural: repairrequesttemplates}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [template]
            properties:
              template:
                type: object
                required: [spec]
                properties:
                  spec:
                    type: object
                    properties:
                      policy: {type: string, description: A note that is copied to each request. Watchbill does not read it.}
---
# The health check makes one of these for each unhealthy Machine, under the Machine's name.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: repairrequests.watchbill.example.com
  labels: {cluster.x-k8s.io/v1beta1: v1alpha1, cluster.x-k8s.io/v1beta2: v1alpha1}
spec:
  group: watchbill.example.com
  scope: Namespaced
  names: {kind: RepairRequest, plural: repairrequests}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Cluster, type: string, jsonPath: '.metadata.labels.cluster\.x-k8s\.io/cluster-name'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              policy: {type: string}
---
# Cluster API's manager gains these rights through role aggregation.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: watchbill-for-capi-manager
  labels: {cluster.x-k8s.io/aggregate-to-manager: "true"}
rules:
- {apiGroups: [watchbill.example.com], resources: [repairrequesttemplates], verbs: [get, list, watch]}
- {apiGroups: [watchbill.example.com], resources: [repairrequests], verbs: [get, list, watch, create, delete]}
