package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/watchbill/providers/kbcloud/sim"
)

const needed = `"env":[{"name":"SERVER_TIER","value":"gold"},{"name":"READ_WEIGHT","value":"1"}]`

func class(engine, size string) string {
	return fmt.Sprintf("%[1]s.replication.%[1]s.%s.general", engine, size)
}

func create(engine, component string) string {
	return fmt.Sprintf(`{"name":"db","engine":%[1]q,"environmentName":"production","schedulingPolicy":"HardAntiAffinity","components":[
		{"component":%[1]q,"classCode":%q,"volumes":[{"name":"data","storage":20}],%s}]}`, engine, class(engine, "1c2g"), component)
}

// mysql speaks the fields dialect. Its first template is given; the second is valid.
func mysql(core string) string {
	return create("mysql", `"instanceTemplates":[{`+core+`},{"name":"reporting","replicas":1,`+needed+`}]`)
}

// redis speaks the attributes dialect.
func redis(total int, front string) string {
	return create("redis", fmt.Sprintf(`"replicas":%d,"instanceTemplates":[{"name":"back","replicas":1},{"name":"front",%s}]`, total, front))
}

func kafka(rackA, voter string) string {
	return `{"name":"db","engine":"kafka","environmentName":"production","components":[
		{"component":"kafka-broker","classCode":"kafka.separated.kafka-broker.1c2g.general","volumes":[{"name":"data","storage":20}],
		 "instanceTemplates":[{"name":"rack-a","replicas":1` + rackA + `},{"name":"rack-b","replicas":1},{"name":"rack-c","replicas":1}]},
		{"component":"kafka-controller","classCode":"kafka.separated.kafka-controller.1c2g.general","volumes":[{"name":"data","storage":20}],
		 "instanceTemplates":[{"name":"voter","replicas":3` + voter + `}]}]}`
}

func TestTemplateRules(t *testing.T) {
	const core = `"name":"core","replicas":2,` + needed
	var (
		fields, attributes = mysql(core), redis(3, `"replicas":2`)
		big, medium        = class("mysql", "4c8g"), class("mysql", "2c4g")
		grown              = `"volumes":[{"name":"data","storage":"40Gi"}]`
	)
	for _, tc := range []struct {
		rule, create, operation, body string
		// refusal is part of the expected message. Without one, instances lists each one's template and CPUs.
		refusal, instances string
	}{
		{rule: "F1 no declaration, no templates", create: create("postgresql", `"replicas":2`), instances: ":1 :1"},
		{
			rule:    "F1 templates without a declaration",
			create:  create("postgresql", `"instanceTemplates":[{"name":"a","replicas":2}]`),
			refusal: "declares no",
		},
		{rule: "F2 list left out", create: create("mysql", `"replicas":2`), refusal: "is required"},
		{rule: "F2 name missing", create: create("mysql", `"instanceTemplates":[{`+core+`}]`), refusal: "must name each"},
		{rule: "F2 name undeclared", create: mysql(`"name":"extra","replicas":1`), refusal: "not declared"},
		{rule: "F2 name repeated", create: mysql(`"name":"reporting","replicas":1`), refusal: "repeated"},
		{rule: "F3 no replicas", create: mysql(`"name":"core",` + needed), refusal: "1 or more"},
		{rule: "F3 zero replicas", create: mysql(`"name":"core","replicas":0,` + needed), refusal: "1 or more"},
		{
			rule:      "F4 an overlay left out is inherited",
			create:    mysql(core + `,"classCode":"` + big + `"`),
			instances: "core:4 core:4 reporting:1",
		},
		{rule: "F4 an empty overlay is not", create: mysql(core + `,"classCode":""`), refusal: "not offered"},
		{rule: "F5 overlay not listed", create: kafka(`,"labels":{"a":"b"}`, ""), refusal: "cannot set labels"},
		{rule: "F5 no list, no overlays", create: kafka("", `,"availabilityZone":"eu-west-1a"`), refusal: "cannot set availabilityZone"},
		{
			rule:    "F6 env undeclared",
			create:  mysql(strings.Replace(core, `[`, `[{"name":"X","value":"1"},`, 1)),
			refusal: "undeclared env [X]",
		},
		{
			rule:    "F6 a default does not stand in",
			create:  mysql(`"name":"core","replicas":1,"env":[{"name":"READ_WEIGHT","value":"1"}]`),
			refusal: "must set env SERVER_TIER",
		},
		{rule: "F7 volumes", create: mysql(core + `,"volumes":[]`), refusal: "unknown field"},
		{rule: "F7 node group", create: mysql(core + `,"nodeGroup":"general"`), refusal: "cannot set nodeGroup"},
		{
			rule:      "F8 subset",
			create:    fields,
			operation: "hscale",
			body:      `{"component":"mysql","instanceTemplates":[{"name":"reporting","replicas":2}]}`,
			instances: "core:1 core:1 reporting:1 reporting:1",
		},
		{"F8 replicas alone", fields, "hscale", `{"component":"mysql","replicas":4}`, "is required", ""},
		{
			rule:      "F9 top-level replicas do not override",
			create:    fields,
			operation: "hscale",
			body:      `{"component":"mysql","replicas":7,"instanceTemplates":[{"name":"core","replicas":1}]}`,
			instances: "core:1 reporting:1",
		},
		{
			rule:      "F10 shards beside templates",
			create:    fields,
			operation: "hscale",
			body:      `{"component":"mysql","shards":3,"instanceTemplates":[{"name":"core","replicas":1}]}`,
			refusal:   "excludes",
		},
		{
			rule:      "F10 offline beside templates",
			create:    fields,
			operation: "hscale",
			body: `{"component":"mysql","onlineInstancesToOffline":["db-mysql-core-1"],` +
				`"instanceTemplates":[{"name":"core","replicas":1}]}`,
			instances: "core:1 reporting:1",
		},
		{
			rule:      "F11 only the named change",
			create:    fields,
			operation: "vscale",
			body:      `{"component":"mysql","instanceTemplates":[{"name":"reporting","classCode":"` + big + `"}]}`,
			instances: "core:1 core:1 reporting:4",
		},
		{"F11 list left out", fields, "vscale", `{"component":"mysql","classCode":"` + big + `"}`, "is required", ""},
		{
			rule:      "F12 both",
			create:    fields,
			operation: "vscale",
			body: `{"component":"mysql","classCode":"` + medium + `",` +
				`"instanceTemplates":[{"name":"reporting","classCode":"` + big + `"}]}`,
			instances: "core:2 core:2 reporting:4",
		},
		{"F12 neither", kafka("", ""), "vscale", `{"component":"kafka-broker"}`, "not offered", ""},
		{
			rule:      "F13 component level",
			create:    kafka("", ""),
			operation: "hscale",
			body:      `{"component":"kafka-controller","replicas":1}`,
			instances: "rack-a:1 rack-b:1 rack-c:1 voter:1",
		},
		{
			rule:      "F13 not by template",
			create:    kafka("", ""),
			operation: "hscale",
			body:      `{"component":"kafka-controller","instanceTemplates":[{"name":"voter","replicas":1}]}`,
			refusal:   "not scaled by",
		},

		{rule: "A1 any order, A11 read back", create: attributes, instances: "back:1 front:1 front:1"},
		{
			rule:    "A1 name missing",
			create:  create("redis", `"replicas":1,"instanceTemplates":[{"name":"back","replicas":1}]`),
			refusal: "must name each",
		},
		{rule: "A2 wrong sum", create: redis(2, `"replicas":2`), refusal: "must be 3"},
		{
			rule:    "A3 no class",
			create:  redis(2, `"replicas":1,"classCode":"`+class("redis", "1c2g")+`"`),
			refusal: "unknown field classCode",
		},
		{rule: "A3 unknown key", create: redis(2, `"replicas":1,"colour":"red"`), refusal: "unknown field"},
		{rule: "A4 lists only guide", create: redis(2, `"replicas":1,"env":[{"name":"X","value":"1"}]`), instances: "back:1 front:1"},
		{
			rule:    "A5 template label",
			create:  redis(2, `"replicas":1,"labels":{"apps.kubeblocks.io/instance-template":"back"}`),
			refusal: `must be "front"`,
		},
		{rule: "A5 valueFrom", create: redis(2, `"replicas":1,"env":[{"name":"X","valueFrom":{}}]`), refusal: "unknown field"},
		{rule: "A6 node group without zone", create: redis(2, `"replicas":1,"nodeGroup":"general"`), refusal: "needs availabilityZone"},
		{
			rule:    "A6 node group of another zone",
			create:  redis(2, `"replicas":1,"availabilityZone":"eu-west-1a","nodeGroup":"high-memory-b"`),
			refusal: "has no nodes",
		},
		{
			rule:      "A7 subset",
			create:    attributes,
			operation: "hscale",
			body:      `{"component":"redis","replicas":4,"instanceTemplates":[{"name":"back","replicas":2}]}`,
			refusal:   "must name each",
		},
		{
			rule:      "A7 no total",
			create:    attributes,
			operation: "hscale",
			body:      `{"component":"redis","instanceTemplates":[{"name":"back","replicas":2},{"name":"front","replicas":2}]}`,
			refusal:   "must be 4",
		},
		{
			rule:      "A8 zero",
			create:    attributes,
			operation: "hscale",
			body: `{"component":"redis","replicas":2,` +
				`"instanceTemplates":[{"name":"back","replicas":0},{"name":"front","replicas":2}]}`,
			instances: "front:1 front:1",
		},
		{
			rule:      "A9 a list is ignored and all are resized",
			create:    attributes,
			operation: "vscale",
			body: `{"component":"redis","classCode":"` + class("redis", "2c4g") + `",` +
				`"instanceTemplates":[{"name":"back","classCode":"x"}]}`,
			instances: "back:2 front:2 front:2",
		},
		{"A10 list left out", attributes, "volume-expand", `{"component":"redis",` + grown + `}`, "is required", ""},
		{
			rule:      "A10 sizes differ",
			create:    attributes,
			operation: "volume-expand",
			body: `{"component":"redis",` + grown + `,` +
				`"instanceTemplates":[{"name":"back",` + grown + `},{"name":"front","volumes":[]}]}`,
			refusal: "component's volumes",
		},
		{
			rule:      "A10 same sizes",
			create:    attributes,
			operation: "volume-expand",
			body: `{"component":"redis",` + grown + `,` +
				`"instanceTemplates":[{"name":"back",` + grown + `},{"name":"front",` + grown + `}]}`,
			instances: "back:1 front:1 front:1",
		},
		{rule: "P5 zone not enabled", create: mysql(core + `,"availabilityZone":"eu-west-1d"`), refusal: "not enabled"},
	} {
		t.Run(tc.rule, func(t *testing.T) {
			v := start(t, sim.Options{})
			status, answer := v.send("POST", clusters, tc.create)
			if tc.operation != "" {
				status, answer = v.send("POST", clusters+"/db/"+tc.operation, tc.body)
			}
			if tc.refusal != "" {
				if status != 400 || !strings.Contains(strings.ReplaceAll(answer, `\"`, `"`), tc.refusal) {
					t.Fatalf("%d %s, want 400 with %q", status, answer, tc.refusal)
				}
				return
			}
			if status >= 300 {
				t.Fatalf("%d %s", status, answer)
			}
			var got []string
			for _, p := range v.pods("db") {
				got = append(got, p.InstanceTemplate+":"+p.CPU)
			}
			if strings.Join(got, " ") != tc.instances {
				t.Errorf("instances %v, want %s", got, tc.instances)
			}
		})
	}
}

func TestA12ZoneIsAcceptedThoughNotListed(t *testing.T) {
	v := start(t, sim.Options{Dialect: sim.Attributes})
	request := strings.ReplaceAll(kafka("", `,"availabilityZone":"eu-west-1b","nodeGroup":"general"`), `"volumes"`, `"replicas":3,"volumes"`)
	v.must("POST", clusters, request)
	if voter := v.pods("db")[3]; voter.Zone != "eu-west-1b" {
		t.Errorf("%s runs in %s", voter.Name, voter.Zone)
	}
}

func TestPlacementRules(t *testing.T) {
	pinned := redis(4, `"replicas":3,"availabilityZone":"eu-west-1c"`)
	for rule, tc := range map[string]struct{ create, nodes string }{
		"P1 and P2 one zone, a host each":       {pinned, "a-1 c-1 c-2 c-3"},
		"P2 hosts follow the scheduling policy": {strings.Replace(pinned, "HardAntiAffinity", "Disabled", 1), "a-1 c-1 c-1 c-1"},
		"P3 the unpinned still spread": {
			create("redis", `"replicas":3,"instanceTemplates":[`+
				`{"name":"back","replicas":1,"availabilityZone":"eu-west-1a"},{"name":"front","replicas":2}]`),
			"a-1 b-1 c-1",
		},
		"P4 an empty zone inherits the cluster's": {
			strings.Replace(redis(3, `"replicas":2,"availabilityZone":""`), `{`, `{"availabilityZones":["eu-west-1b"],`, 1),
			"b-1 b-2 b-3",
		},
	} {
		t.Run(rule, func(t *testing.T) {
			v := start(t, sim.Options{})
			v.must("POST", clusters, tc.create)
			var got []string
			for _, p := range v.pods("db") {
				got = append(got, strings.TrimPrefix(p.Node, "node-eu-west-1"))
			}
			if strings.Join(got, " ") != tc.nodes {
				t.Errorf("nodes %v, want %s", got, tc.nodes)
			}
		})
	}
}
