package kbcloud

import (
	"slices"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/sample"
)

const (
	orgPattern         = apiRoot + "/organizations/{org}"
	databasePattern    = orgPattern + "/clusters/{name}"
	environmentPattern = apiRoot + "/environments/{environment}"
	dataPattern        = apiRoot + "/data/{engine}/organizations/{org}/clusters/{name}"

	noEnvironment = "No environment was found."
	noEngine      = "No installed engine was found."
	noDatabase    = "No database was found."
	noneRunning   = "No running database was found."
	noneOffering  = "No running database of the sample offers it."
	noBackup      = "No backup was found."
)

var (
	databaseFields = []string{"id", "name", "environmentName", "engine", "status"}
	databaseValues = sample.Values{"status": sample.KeyOf(statuses)}
	taskFields     = []string{"taskId", "taskType", "status", "createdAt"}
	taskValues     = sample.Values{"status": isKnownTaskStatus}
	backupFields   = []string{"id", "name", "status", "backupType", "creationTimestamp"}
	backupValues   = sample.Values{
		"status":     sample.OneOf("New", "InProgress", statusRunning, backupCompleted, statusFailed, statusDeleting),
		"backupType": sample.OneOf("Full", "Incremental", "Differential", "Selective", continuousBackup),
	}
)

func isKnownTaskStatus(status string) bool {
	return taskEnds[status] != "" || slices.Contains(unfinished, status)
}

func isKnownPhase(phase string) bool {
	var in instance
	in.Status.Phase = phase
	return in.health() != fleet.Unknown
}

// sampledCalls are all the reads that the adapter makes.
var sampledCalls = slices.Concat(metadataCalls, databaseCalls, backupCalls, taskCalls)

var metadataCalls = []sample.Call{
	{Title: "The key's user", Path: apiRoot + "/user", Needs: []string{"id", "userName"}},
	{
		Title: "Engine options", Path: apiRoot + "/engineOptions", Records: "items[]",
		Needs: []string{"engineName", "modes", "modes[].name", "components", "components[].name"},
	},
	{Title: "Environments", Path: orgPattern + "/environments", Records: "items[]", Needs: []string{"name"}},
	{
		Title: "Projects", Path: environmentPattern + "/projects", Records: "items[]", MayOmit: true,
		Needs: []string{"name"}, Unsampled: noEnvironment,
	},
	{Title: "Zones", Path: orgPattern + "/environments/{environment}/availableZones", Records: "[]", Unsampled: noEnvironment},
	{Title: "Node groups", Path: environmentPattern + "/nodeGroups", Records: "[]", Needs: []string{"name"}, Unsampled: noEnvironment},
	{
		Title: "Storage classes", Path: orgPattern + "/environments/{environment}/storageClasses", Records: "items[]", MayOmit: true,
		Needs: []string{"name"}, Uses: []string{"enabled", "allowVolumeExpansion"}, Unsampled: noEnvironment,
	},
	{
		Title: "Installed engines", Path: environmentPattern + "/engines", Records: "[]",
		Needs: []string{"name"}, Uses: []string{"status"}, Unsampled: noEnvironment,
	},
	{
		Title: "Engine versions", Path: environmentPattern + "/engines/{engine}/serviceVersion", Records: "versions[]", MayOmit: true,
		Uses: []string{"minorVersions"}, Unsampled: noEngine,
	},
	{
		Title: "Classes", Path: apiRoot + "/classes", Records: "[]",
		Needs: []string{"mode"}, Uses: []string{"code", "component", "cpu", "memory"}, Unsampled: noEngine,
	},
	{
		Title: "Resource limits", Path: apiRoot + "/engines/resourceConstraints", Records: "items[]", MayOmit: true,
		Needs: []string{"mode", "component"}, Uses: []string{"replicas", "volumes"}, Unsampled: noEngine,
	},
	{
		Title: "Parameter templates", Path: orgPattern + "/parameterTemplates", Records: "items[]",
		Needs: []string{"name", "partition", "engine", "component"}, Uses: []string{"majorVersions"},
		Unsampled: "No installed engine takes them.", Without: "No parameter template is offered for a new database.",
	},
	{
		Title: "One parameter template", Path: orgPattern + "/parameterTemplate/{name}", Records: "items[]", MayOmit: true,
		Needs: []string{"props[].name"}, Uses: []string{"props[].value"}, Unsampled: "No parameter template was found.",
	},
}

var databaseCalls = []sample.Call{
	{Title: "Databases", Path: orgPattern + "/clusters", Records: "items[]", Needs: databaseFields, Values: databaseValues},
	{
		Title: "Tags", Path: orgPattern + "/clusterTags", Records: "[]", Needs: []string{"clusterId"}, Uses: []string{"tags[].key"},
		Unsampled: "It is needed only for databases that are listed without their project and tags.",
	},
	{
		Title: "One database", Path: databasePattern, Values: databaseValues, Unsampled: noDatabase,
		Needs: append([]string{"components", "components[].component", "components[].replicas"}, databaseFields...),
		Uses:  []string{"project", "mode", "version", "terminationPolicy", "components[].cpu", "components[].memory", "components[].volumes"},
	},
	{
		Title: "Instances", Path: databasePattern + "/instances", Records: "items[]", Unsampled: noDatabase,
		Needs: []string{"name", "component", "status.phase"}, Uses: []string{"role", "createdAt"},
		Values: sample.Values{"status.phase": isKnownPhase},
	},
	{
		Title: "Offline instances", Path: databasePattern + "/offlineInstances", Records: "items[]",
		Needs: []string{"name", "component"}, Unsampled: noneRunning, Without: "No instance can be taken offline or brought back.",
	},
	{
		Title: "Endpoints", Path: databasePattern + "/endpoints", Records: "items[]",
		Needs: []string{"component", "networkType", "hosts", "port"}, Unsampled: noneRunning,
	},
	{
		Title: "Usage", Path: databasePattern + "/instances/metrics", Records: "items[]", MayOmit: true,
		Needs: []string{"instanceName"}, Uses: []string{"cpuUsage", "memoryUsage"}, Unsampled: noneRunning,
	},
	{
		Title: "An instance's events", Path: databasePattern + "/instances/{instance}/events", Records: "items[]", MayOmit: true,
		Uses: []string{"reason", "message", "eventTime"}, Unsampled: noneRunning,
	},
	{Title: "An instance's log", Path: databasePattern + "/instances/{instance}/log", Uses: []string{"log"}, Unsampled: noneRunning},
	{
		Title: "Logs", Path: databasePattern + "/logs/{kind}", Records: "items[]", MayOmit: true,
		Needs: []string{"timestamp"}, Unsampled: noneOffering,
	},
	{
		Title: "Parameters", Path: databasePattern + "/parameters", Records: "items[]", MayOmit: true,
		Needs: []string{"props[].name"}, Uses: []string{"fileName", "props[].value", "props[].type"}, Unsampled: noneOffering,
	},
	{Title: "Upgrades", Path: databasePattern + "/upgradeableServiceVersion", Uses: []string{"upgradeableVersions"}, Unsampled: noneOffering},
	{
		Title: "Accounts", Path: dataPattern + "/accounts", Records: "[]", Needs: []string{"name"},
		Values: sample.Values{"role": sample.OneOf(basicUser, superuser, rootUser)}, Unsampled: noneOffering,
		Without: "Watchbill cannot manage the accounts of an engine that lacks it.",
	},
	{Title: "The root password", Path: dataPattern + "/root-password", Unsampled: "It would reveal a secret, so it is never read."},
	{
		Title: "The recycle bin", Path: orgPattern + "/recycleBin/clusters", Records: "items[]",
		Needs: []string{"clusterId", "name"}, Uses: []string{"expiredAt"},
	},
}

var backupCalls = []sample.Call{
	{
		Title: "Backups", Path: orgPattern + "/backups", Records: "items[]",
		Needs: backupFields, Uses: []string{"clusterId"}, Values: backupValues,
	},
	{Title: "One backup", Path: orgPattern + "/backups/{id}", Needs: backupFields, Values: backupValues, Unsampled: noBackup},
	{
		Title: "A backup's source", Path: orgPattern + "/clustersWithDelete/{id}",
		Needs: []string{"id", "name", "engine", "components"}, Unsampled: noBackup,
	},
	{
		Title: "The backup policy", Path: databasePattern + "/backupPolicy",
		Uses: []string{"autoBackup", "cronExpression", "retentionPeriod", "retentionPolicy"}, Unsampled: noneOffering,
	},
	{
		Title: "Points in time to restore", Path: orgPattern + "/clustersWithDelete/restoreTimeRange", Uses: []string{"id", "timeRangeEnd"},
		Unsampled: "No continuous backup was found.", Without: "No point in time is offered for that database.",
	},
	{
		Title: "Restores", Path: databasePattern + "/restore", Records: "items[]", Unsampled: noneOffering,
		Values: sample.Values{"status.phase": sample.OneOf(statusRunning, backupCompleted, statusFailed)},
	},
}

var taskCalls = []sample.Call{
	{
		Title: "Tasks", Path: orgPattern + "/tasks", Records: "items[]",
		Needs: taskFields, Uses: []string{"resourceId", "operator"}, Values: taskValues,
	},
	{
		Title: "One task", Path: orgPattern + "/tasks/{id}", Needs: taskFields, Values: taskValues,
		Unsampled: "No task of the last 30 days was found.",
	},
	{
		Title: "Task types", Path: apiRoot + "/taskTypes", Records: "items[]", MayOmit: true,
		Needs: []string{"name"}, Uses: []string{"allowActions"}, Without: "Tasks cannot be cancelled.",
	},
	{
		Title: "Audit events", Path: orgPattern + "/events", Records: "items[]",
		Needs: []string{"id", "createdAt"}, Uses: []string{"resourceId", "operator"},
		Without: "The restart of an instance whose answer is lost may end as unknown.",
	},
}
