package capi

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/watchbill/internal/testkit/classserver"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/manifest"
)

const realClasses = "reference/cluster-api/real-classes/"

var (
	helmExpression   = regexp.MustCompile("{{ `(.*?)` }}|{{ \\.(?:Release|Chart)\\.\\w+ }}")
	templateVariable = regexp.MustCompile(`\$\{\w+(?::[=-]([^}]*))?[^}]*\}`)
)

// realObject fills in a file's placeholders, and reads its object of a kind. It is nil if there is none.
func realObject(t *testing.T, file string, kind manifest.Kind) document {
	text, err := os.ReadFile(filepath.Join(os.Getenv("WATCHBILL_REFERENCE"), realClasses, file))
	if err != nil || !regexp.MustCompile(`(?m)^kind: `+kind.Name+`$`).Match(text) {
		return nil
	}
	filled := helmExpression.ReplaceAllStringFunc(string(text), func(expression string) string {
		return cmp.Or(helmExpression.FindStringSubmatch(expression)[1], "helm")
	})
	filled = templateVariable.ReplaceAllStringFunc(filled, func(variable string) string {
		return cmp.Or(templateVariable.FindStringSubmatch(variable)[1], "twelve-chars")
	})
	object, _, err := kind.Read([]byte(filled))
	if err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	return object
}

// realDefinitions are a class's own variables, or else the two that its runtime extension defines.
// Where the reference files lack the schema of one of those, it may hold any object.
func realDefinitions(t *testing.T, name string, class document) []any {
	definitions := jsondoc.As[[]any](class, "spec.variables")
	if !strings.HasPrefix(name, "caren-") {
		return definitions
	}
	definitionKind := manifest.Kind{Group: "apiextensions.k8s.io", Name: "CustomResourceDefinition", Versions: []string{"v1"}}
	for _, variable := range []string{"clusterConfig", "workerConfig"} {
		var openAPI any = document{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
		for _, version := range jsondoc.Objects(realObject(t, name+"."+variable+".yaml", definitionKind), "spec.versions") {
			openAPI = jsondoc.Get(version, "schema.openAPIV3Schema.properties.spec")
		}
		definitions = append(definitions, definition(variable, false, openAPI))
	}
	return definitions
}

func TestReferenceVariablesOfRealClassesStayExactlyAsGiven(t *testing.T) {
	referenceFile(t, realClasses+"README.md")
	classKind := manifest.Kind{Group: objects.APIGroup, Name: "ClusterClass", Versions: objects.Product.Versions}
	classes := 0
	for _, path := range must(filepath.Glob(filepath.Join(os.Getenv("WATCHBILL_REFERENCE"), realClasses, "*.yaml"))) {
		file := filepath.Base(path)
		name := strings.TrimSuffix(file, ".yaml")
		class := realObject(t, file, classKind)
		if class == nil {
			continue
		}
		classes++
		t.Run(name, func(t *testing.T) {
			v := newVariablesTrial(t)
			v.define(realDefinitions(t, name, class))
			t.Logf("%d variables", len(v.all.Properties))
			values := rapid.Custom(func(t *rapid.T) document {
				rapid.Bool().Draw(t, "something, since a class may have no variables")
				return drawObject(t, v.all)
			})
			for seed := range 5 {
				first, second := values.Example(2*seed), values.Example(2*seed+1)
				v.wantCreated(first, second)
				v.wantChanged(first, second)
			}
			for _, holder := range []string{file, name + ".cluster.yaml"} {
				if example := realObject(t, holder, clusterKind); example != nil {
					v.wantCreated(classserver.ByName(example, "spec.topology.variables"), document{})
				}
			}
		})
	}
	if classes < 22 {
		t.Errorf("only %d classes were found", classes)
	}
}
