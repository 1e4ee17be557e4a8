package ack

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/form"
)

// decoded has, for each call, the value that its answer is decoded into. A key names a part of a paged answer.
var decoded = map[string]map[string]any{
	"DescribeClustersForRegion":         {"clusters": []cluster{}, "page_info": pageInfo{}},
	"DescribeClusterNodes":              {"nodes": []node{}, "page": pageInfo{}},
	"DescribeClusterTasks":              {"tasks": []listedTask{}, "page_info": pageInfo{}},
	"DescribeClusterEvents":             {"events": []event{}, "page_info": pageInfo{}},
	"DescribeClusterDetail":             {"": clusterDetail{}},
	"ListClusterAddonInstances":         {"": addonsAnswer{}},
	"DescribeClusterNodePools":          {"": poolsAnswer{}},
	"DescribeClusterNodePoolDetail":     {"": document{}},
	"DescribeTaskInfo":                  {"": task{}},
	"ListAutoRepairPolicies":            {"": policiesAnswer{}},
	"DescribeKubernetesVersionMetadata": {"": []versionMetadata{}},
	"DescribeNodePoolVuls":              {"": vulnerabilitiesAnswer{}},
	"DescribeClusterUserKubeconfig":     {"": kubeconfigAnswer{}},
	"ListClusterChecks":                 {"": prechecksAnswer{}},
	"GetClusterCheck":                   {"": precheck{}},

	stepCreate:         {"": createAnswer{}},
	stepPrecheck:       {"": precheckAnswer{}},
	stepModify:         {"": taskAnswer{}},
	stepDelete:         {"": taskAnswer{}},
	stepRemove:         {"": taskAnswer{}},
	stepUpgrade:        {"": taskAnswer{}},
	stepFix:            {"": taskAnswer{}},
	stepRepair:         {"": taskAnswer{}},
	stepConfigure:      {"": taskAnswer{}},
	stepUpgradeCluster: {"": taskAnswer{}},
}

// wireValue is the JSON that would fill every field of a type, with the names that the shape has for them.
func wireValue(of reflect.Type, shape Shape) any {
	item := *cmp.Or(shape.Item, &Shape{})
	switch {
	case of == reflect.TypeFor[timestamp](), of.Kind() == reflect.String:
		return ""
	case of == reflect.TypeFor[document]():
		return map[string]any{}
	case of.Kind() == reflect.Bool:
		return false
	case of.Kind() == reflect.Int:
		return 0.0
	case of.Kind() == reflect.Slice:
		return []any{wireValue(of.Elem(), item)}
	case of.Kind() == reflect.Map:
		return map[string]any{"key": wireValue(of.Elem(), item)}
	}
	fields := map[string]any{}
	for i := range of.NumField() {
		field := of.Field(i)
		name := cmp.Or(field.Tag.Get("json"), strings.ToLower(field.Name))
		if field.Anonymous {
			maps.Copy(fields, wireValue(field.Type, shape).(map[string]any))
		} else if field.IsExported() {
			fields[name] = wireValue(field.Type, shape.Fields[name])
		}
	}
	return fields
}

func TestEveryFieldThatIsDecodedIsInTheModelOfItsAnswer(t *testing.T) {
	models := SDKModels(t)
	for action, parts := range decoded {
		for key, into := range parts {
			shape := models[action].Answer.at(key)
			for _, difference := range shape.Differences(action+" "+key, wireValue(reflect.TypeOf(into), shape)) {
				t.Error(difference)
			}
		}
	}
}

// at follows a dotted path, in which [] stands for each row of a list.
func (s Shape) at(path string) Shape {
	for part := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		name, isRow := strings.CutSuffix(part, "[]")
		s = s.Fields[name]
		if isRow && s.Item != nil {
			s = *s.Item
		}
	}
	return s
}

// literals gives the first group of each match in the adapter's own source, by file.
func literals(t *testing.T, pattern string) map[string][]string {
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	expression := regexp.MustCompile(pattern)
	found := map[string][]string{}
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range expression.FindAllStringSubmatch(string(source), -1) {
			found[file] = append(found[file], match[1])
		}
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func TestEveryCallIsHeldToItsModelAndGrantedByTheManualsPolicy(t *testing.T) {
	models := SDKModels(t)
	manual, err := os.ReadFile("../../docs/providers/ack.md")
	if err != nil {
		t.Fatal(err)
	}
	for file, names := range literals(t, `"([A-Z][A-Za-z]+)"`) {
		for _, name := range names {
			if _, isAction := models[name]; !isAction {
				continue
			}
			if decoded[name] == nil {
				t.Errorf("%s calls %s, whose answer is not held to its model", file, name)
			}
			if !strings.Contains(string(manual), `"cs:`+name+`"`) {
				t.Errorf("%s calls %s, which the manual's RAM policy lacks", file, name)
			}
		}
	}
}

// A pool is not decoded into a struct, so its paths are gathered from the table of settings and from the source.
func TestEveryPathThatIsReadOfAPoolIsInTheModelOfItsAnswer(t *testing.T) {
	models := SDKModels(t)
	detail := models["DescribeClusterNodePoolDetail"].Answer
	listed := models["DescribeClusterNodePools"].Answer.at("nodepools[]")
	requireIn := func(answer Shape, which, path string) {
		if answer.at(path).Kind == "" && !slices.Contains(writeOnly, path) {
			t.Errorf("%s is not in the model of a %s pool", path, which)
		}
	}

	kinds := map[form.Type]string{
		form.Text: "string", form.Secret: "string", form.Choice: "string", form.Number: "number", form.Boolean: "boolean",
		form.Group: "object", form.List: "array", form.Map: "map", form.JSON: "map",
	}
	walk("", poolFields, func(path string, s spec) {
		requireIn(detail, "described", path)
		if s.reach != 0 {
			requireIn(listed, "listed", path)
		}
		_, isConverted := codecs[path]
		if kind := detail.at(path).Kind; kind != "" && !isConverted && kind != kinds[s.Type] {
			t.Errorf("%s is a field of type %s, and the model has %s", path, s.Type, kind)
		}
	})

	readListedPools := []string{"pool.go", "records.go", "gate.go", "inquiries.go", "controlplane.go"}
	blocks := strings.Join(slices.Collect(maps.Keys(detail.Fields)), "|")
	for prefix, pattern := range map[string]string{
		"": `"((?:` + blocks + `)\.[a-z_.\[\]]*[a-z])"`,
		sg: `\bsg ?\+ ?"([a-z_.\[\]]*[a-z])"`,
	} {
		for file, paths := range literals(t, pattern) {
			for _, path := range paths {
				requireIn(detail, "described", prefix+path)
				if slices.Contains(readListedPools, file) {
					requireIn(listed, "listed", prefix+path)
				}
			}
		}
	}
}
