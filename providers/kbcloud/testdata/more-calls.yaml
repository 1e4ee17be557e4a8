# A JSON Merge Patch that adds two calls which releases 2.2 and 2.3 both have, and the shortened API document lacks.
paths:
  /api/v1/organizations/{orgName}/clusterTags:
    get:
      parameters:
        - {name: orgName, in: path, required: true, schema: {type: string}}
        - {name: clusterIds, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: Tags by database.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  properties:
                    clusterId: {type: string}
                    tags: {type: array, items: {$ref: "#/components/schemas/tag"}}
  /api/v1/organizations/{orgName}/parameterTemplate/{parameterTemplateName}:
    get:
      parameters:
        - {name: orgName, in: path, required: true, schema: {type: string}}
        - {name: parameterTemplateName, in: path, required: true, schema: {type: string}}
        - {name: partition, in: query, schema: {$ref: "#/components/schemas/parameterTemplatePartition"}}
      responses:
        "200":
          description: A template's parameters.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/parameterList"}
