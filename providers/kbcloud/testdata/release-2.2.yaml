# A JSON Merge Patch that takes out of the API document of release 2.3 the fields that release 2.2 lacks.
components:
  schemas:
    environment:
      properties: {logBackend: null, ipPoolProviders: null}
      required: [provider, region, availabilityZones, createdAt, id, name, type, orgName, state, updatedAt, defaultStorageClass]
    clusterListItem:
      properties: {dependencyType: null, dependencyLabel: null, project: null, tags: null, endpoints: null}
    componentItemCreate:
      properties: {network: null}
    clusterCreate:
      properties: {schedulerName: null, reservationResourceClass: null}
    componentItem:
      properties: {network: null}
    cluster:
      properties: {schedulerName: null, reservationResourceClass: null}
    clusterUpdate:
      properties: {newServiceRefs: null}
    clusterExecutionLogItem:
      properties: {slowLog: null}
    node:
      properties: {koordinatorReservations: null}
    engine:
      properties: {extra: null}
    modeComponent:
      properties: {readonlyEndpoint: null}
    modeServiceRef:
      properties: {title: null, optional: null}
    modeObjectStorage:
      properties: {serviceRefs: null}
    databaseOption:
      properties: {protectedDatabases: null}
    benchOption:
      properties: {esrally: null}
    logOption:
      properties: {slowTemplate: null, slowExplain: null}
    cdcSqlExecutor:
      properties: {nameGroupExpression: null}
    engineMapping:
      properties: {moduleSelectMode: null}
    engineOption:
      properties: {tde: null}
