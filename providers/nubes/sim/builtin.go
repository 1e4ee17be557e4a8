package sim

import "maps"

// The built-in services. The codes, types and limits of Shturval are the
// vendor's; its labels, its parameter ids and all of the broker are invented.
const (
	ServiceVDC      = 21
	ServiceEdge     = 22
	ServiceShturval = 150
	ServiceBroker   = 900
)

const (
	positive    = "integer &gt; 0"
	nonNegative = "integer &gt;= 0"
	dnsLabel    = `^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
)

// ShturvalFlat is service 150 with one parameter a setting and seven operations.
func ShturvalFlat() Service {
	return shturval(
		defineOperation(108, "create",
			required("vdcUid", "uuid").with("refSvcId", ServiceVDC),
			required("nsxtUid", "uuid").with("refSvcId", ServiceEdge),
			clusterName("example1"),
			required("appVersion", "string").preset("2.12.1").oneOf("2.12.1,2.11.0"),
			required("controlPlaneCount", positive).preset("1").between(1, 9),
			required("controlPlaneSizingPolicy", "string"),
			required("controlPlaneSizingDisk", positive).preset("30").between(20, 999),
			required("workersCount", positive).preset("2").between(1, 99),
			required("workersSizingPolicy", "string"),
			required("workersSizingDisk", positive).preset("40").between(20, 999),
			externalAddress("API"), accessList("API"), externalAddress("Ingress"), accessList("Ingress")),
		defineOperation(110, "modify",
			optional("appVersion", "string").oneOf("2.11.0,2.12.1"),
			optional("controlPlaneCount", positive).between(1, 9),
			required("controlPlaneSizingDisk", positive),
			optional("workersCount", positive).between(1, 99),
			required("workersSizingDisk", positive),
			optional("accessIpListAPI", "json"), optional("accessIpListIngress", "json")),
		defineOperation(179, "update_secrets"))
}

// ShturvalNested is the later schema of service 150, with grouped parameters
// and named worker groups.
func ShturvalNested() Service {
	startup := []param{required("vdcUid", "string"), required("nsxtUid", "string"), clusterName("example-k3v9x2qd")}
	for _, addOn := range []string{"Logging", "Monitoring", "LocalCsi", "Vip", "Update", "Ingress", "NamedCsi"} {
		startup = append(startup, optional("ex"+addOn, "boolean").preset("true").oneOf("true,false"))
	}
	admins := func() param { return grouped("admins", "array-map-fixed", required("email", "string")) }
	return shturval(
		defineOperation(108, "create", append([]param{grouped("startupConfiguration", "map-fixed", startup...)}, nestedSettings(true)...)...),
		defineOperation(110, "modify", nestedSettings(false)...),
		defineOperation(281, "create_user", admins().preset("[{}]")),
		defineOperation(282, "delete_user", admins()))
}

// nestedSettings are the groups that create and modify share. Modify has few
// defaults, and lets a worker group be empty.
func nestedSettings(creating bool) []param {
	preset := func(p param, value string) param {
		if creating {
			return p.preset(value)
		}
		return p
	}
	workerCount := nonNegative
	if creating {
		workerCount = positive
	}
	return []param{
		grouped("clusterConfiguration", "map-fixed",
			preset(required("appVersion", "string").oneOf("2.14.0,2.13.1,2.12.1,2.11.0"), "2.14.0")),
		grouped("controlPlaneConfiguration", "map-fixed",
			preset(required("sizingPolicy", "string").oneOf("{}"), "[]"),
			preset(required("sizingDisk", positive), "50"),
			preset(required("count", positive).oneOf("1,3,5"), "1")),
		preset(grouped("workerConfiguration", "array-map-fixed",
			required("groupName", "string").preset("workers-m4t7w1zc").with("regex", `(?=^.{3,40}$)`+dnsLabel),
			required("sizingPolicy", "string").oneOf("{}"),
			preset(required("sizingDisk", positive), "50"),
			preset(required("count", workerCount), "2"),
			preset(optional("autoscale", "boolean").oneOf("false,true"), "false"),
			preset(optional("autoscaleMin", positive), "2"),
			preset(optional("autoscaleMax", positive), "3"),
			preset(required("labelDeck", "boolean").oneOf("true,false"), "true")), "[{}]"),
		grouped("accessConfiguration", "map-fixed",
			externalAddress("API"), accessList("API"), externalAddress("Ingress"), accessList("Ingress")),
	}
}

// Broker is an invented service that uses what Shturval does not: vendor
// labels, computed choices, dependent, sensitive, map and multi-select parameters.
func Broker() Service {
	settings := func() []param {
		return []param{
			required("replicas", positive).preset("1").oneOf(`[&quot;1&quot;,&quot;3&quot;,&quot;5&quot;]`).with("label", "Число реплик"),
			optional("plugins", "array").oneOf("mqtt,stomp,shovel").with("label", "Плагины"),
			optional("tags", "map").with("label", "Метки"),
			required("backup", "boolean").preset("false").with("label", "Резервное копирование"),
			required("backupKeepDays", positive).preset("7").between(1, 90).with("dependsOn", "backup").with("label", "Срок хранения, дней"),
			required("adminPassword", "string").with("isSensitive", true).with("minlength", 8).with("maxlength", 64).
				with("label", "Пароль администратора").with("man", "Не короче 8 символов.<br/>После сохранения не показывается."),
			required("clientAccessList", "json").preset("[]").with("label", "Разрешённые адреса"),
		}
	}
	realm := required("resourceRealm", "string").with("func", "getAvailableResourceRealms").with("label", "Площадка")
	return defineService(ServiceBroker, "Брокер сообщений", "broker",
		defineOperation(9001, "create", append([]param{realm}, settings()...)...),
		defineOperation(9002, "modify", settings()...),
		defineOperation(9003, "delete"),
		defineOperation(9004, "redeploy"))
}

func shturval(operations ...object) Service {
	return defineService(ServiceShturval, "Kubernetes кластер Штурвал", "k8sSthutrvalCluster", append(operations,
		defineOperation(109, "delete"), defineOperation(173, "suspend"),
		defineOperation(174, "resume"), defineOperation(253, "reconcile"))...)
}

func clusterName(preset string) param {
	return required("clusterName", "string").preset(preset).with("regex", `(?=^.{1,63}$)`+dnsLabel)
}

func externalAddress(of string) param {
	return required("needExternalAddress"+of, "boolean").preset("true").oneOf("true")
}

func accessList(of string) param { return required("accessIpList"+of, "json").preset("[]") }

func defineService(id int, title, short string, operations ...object) Service {
	var listed []any
	for _, op := range operations {
		listed = append(listed, object{"svcOperationId": op["svcOperationId"], "operation": op["operation"]})
	}
	return Service{svc: object{"svcId": id, "svc": title, "svcShort": short, "operations": listed}, operations: operations}
}

func defineOperation(id int, name string, params ...param) object {
	listed := []any{}
	for i, p := range params {
		listed = append(listed, object(p.with("svcOperationCfsParamId", id*100+i)))
	}
	return object{"svcOperationId": id, "operation": name, "cfsParams": listed}
}

func optional(code, dataType string) param {
	return param{"svcOperationCfsParam": code, "dataType": dataType, "isRequired": false, "defaultValue": nil}
}

func required(code, dataType string) param { return optional(code, dataType).with("isRequired", true) }

func grouped(code, dataType string, members ...param) param {
	descriptor := object{}
	for i, m := range members {
		member := m.with("svcOperationCfsSubparam", m.code()).with("svcOperationCfsSubparamId", i+1)
		delete(member, "svcOperationCfsParam")
		descriptor[m.code()] = object(member)
	}
	return required(code, dataType).with("dataDescriptor", descriptor)
}

func (p param) with(key string, value any) param {
	changed := maps.Clone(p)
	changed[key] = value
	return changed
}

func (p param) preset(value string) param { return p.with("defaultValue", value) }

func (p param) oneOf(list string) param { return p.with("valueList", list) }

func (p param) between(low, high int) param { return p.with("minvalue", low).with("maxvalue", high) }
