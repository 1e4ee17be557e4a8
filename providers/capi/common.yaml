# The fields of a Cluster that both API versions share, for a server that publishes no schema.
properties:
  spec:
    properties:
      paused: {type: boolean}
      clusterNetwork:
        type: object
        properties:
          serviceDomain: {type: string}
          pods: &ranges
            type: object
            properties:
              cidrBlocks: {type: array, items: {type: string}}
          services: *ranges
      topology:
        properties:
          controlPlane:
            type: object
            properties:
              replicas: &count {type: integer, format: int32}
              metadata: &metadata
                type: object
                properties:
                  labels: &texts {type: object, additionalProperties: {type: string}}
                  annotations: *texts
          workers:
            properties:
              machineDeployments:
                type: array
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, class]
                  properties:
                    name: {type: string}
                    class: {type: string}
                    replicas: *count
                    failureDomain: {type: string}
                    metadata: *metadata
                    variables:
                      type: object
                      properties:
                        overrides: {type: array}
