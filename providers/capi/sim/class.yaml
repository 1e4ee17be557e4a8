# The spec of the ClusterClass in every namespace.
kubernetesVersions: [v1.31.9, v1.32.5, v1.33.2, v1.34.1]
infrastructure:
  templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevClusterTemplate, name: standard}
controlPlane:
  templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: standard}
  machineInfrastructure: &infrastructure
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevMachineTemplate, name: standard}
  healthCheck:
    checks: &checks
      unhealthyNodeConditions:
      - {type: Ready, status: "False", timeoutSeconds: 300}
      - {type: Ready, status: Unknown, timeoutSeconds: 300}
    remediation:
      templateRef: &approval {apiVersion: watchbill.example.com/v1alpha1, kind: RepairRequestTemplate, name: approval}
workers:
  machineDeployments:
  - class: general
    bootstrap: &bootstrap
      templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: standard}
    infrastructure: *infrastructure
    healthCheck:
      checks: *checks
      remediation:
        templateRef: *approval
        triggerIf: {unhealthyLessThanOrEqualTo: 50%}
  - class: spot
    bootstrap: *bootstrap
    infrastructure: *infrastructure
    healthCheck: {checks: *checks}
  - class: gpu
    bootstrap: *bootstrap
    infrastructure: *infrastructure
variables:
- name: machineSize
  required: true
  schema:
    openAPIV3Schema:
      type: string
      description: The size of each worker. Changing it replaces the workers.
      enum: [small, medium, large, xlarge]
      default: medium
      x-metadata: {annotations: {title: Machine size}}
- name: network
  required: true
  schema:
    openAPIV3Schema:
      type: string
      description: The network plugin.
      enum: [cilium, calico]
      default: cilium
      x-metadata: {annotations: {title: Network}}
- name: auditLogDays
  required: false
  schema:
    openAPIV3Schema:
      type: integer
      description: How long the API server's audit log is kept.
      minimum: 1
      maximum: 365
      x-metadata: {annotations: {title: Audit log retention, unit: days}}
patches:
- name: machineSize
  definitions:
  - selector:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DevMachineTemplate
      matchResources: {machineDeploymentClass: {names: [general, spot, gpu]}}
    jsonPatches:
    - {op: add, path: /spec/template/spec/size, valueFrom: {variable: machineSize}}
