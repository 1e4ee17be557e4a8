# A stream such as clusterctl generate writes, in the older API version.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tug-cni
data:
  script: echo ${HOME}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: tug
  labels:
    tier: gold
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["192.168.0.0/16"]
  topology:
    class: harbour
    version: v1.33.0
    rolloutAfter: "2030-01-01T00:00:00Z"
    controlPlane:
      replicas: 1
      nodeDrainTimeout: 1500ms
    variables:
    - name: berth
      value: east
    - name: contact
      value: ${CONTACT}
    - name: extra
      value: {depth: {fathoms: 9007199254740993}}
    workers:
      machineDeployments:
      - name: web
        class: deck
        replicas: 2
        strategy:
          rollingUpdate:
            maxSurge: 25%
            deletePolicy: Oldest
        variables:
          overrides:
          - name: hull
            definitionFrom: inline
            value: {size: large}
