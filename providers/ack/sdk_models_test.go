package ack

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
)

// Shape is a value as the vendor's SDK models it. What this file exports is for the external tests.
type Shape struct {
	// Kind is object, array, map, string, number, boolean, any, or none for a call without a body.
	Kind   string
	Fields map[string]Shape
	Item   *Shape
}

// Model is one call of the SDK.
type Model struct{ Request, Answer Shape }

var loadModels = sync.OnceValues(func() (models map[string]Model, err error) {
	output, err := exec.Command("node", "testdata/sdk/models.js").Output()
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(output, &models)
	return models, err
})

// SDKModels gives the SDK's models by action, and skips the test if the SDK is not installed.
func SDKModels(t *testing.T) map[string]Model {
	t.Helper()
	if _, err := os.Stat("testdata/sdk/node_modules"); err != nil {
		t.Skip("run `npm ci --ignore-scripts` in providers/ack/testdata/sdk, as `make test` does")
	}
	models, err := loadModels()
	if err != nil {
		t.Fatal(err)
	}
	return models
}

// Differences lists each field of a decoded JSON value that the shape lacks, or has with another type.
func (s Shape) Differences(path string, value any) (found []string) {
	kind := kindOf(value)
	isMap := s.Kind == "map" && kind == "object"
	switch {
	case s.Kind == "any":
		return nil
	case s.Kind == "":
		return []string{path + " is not in the model"}
	case s.Kind != kind && !isMap:
		return []string{fmt.Sprintf("%s is %s, and the model has %s", path, kind, s.Kind)}
	}
	items, _ := value.([]any)
	for _, item := range items {
		found = append(found, s.Item.Differences(path+"[]", item)...)
	}
	fields, _ := value.(map[string]any)
	for name, field := range fields {
		shape := s.Fields[name]
		if isMap {
			shape = *s.Item
		}
		found = append(found, shape.Differences(path+"."+name, field)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func kindOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case float64:
		return "number"
	case bool:
		return "boolean"
	}
	return "none"
}

// Sample is a value that has every field of the shape.
func (s Shape) Sample() any {
	switch s.Kind {
	case "object":
		fields := map[string]any{}
		for name, field := range s.Fields {
			fields[name] = field.Sample()
		}
		return fields
	case "map":
		return map[string]any{"key": s.Item.Sample()}
	case "array":
		return []any{s.Item.Sample()}
	case "number":
		return 1
	case "boolean":
		return false
	}
	return "text"
}

func TestAnAnswerThatLeavesItsModelIsFound(t *testing.T) {
	answer := map[string]any{"surplus": 1.0, "tasks": []any{map[string]any{"task_id": "T-1", "state": true}}}
	got := SDKModels(t)["DescribeClusterTasks"].Answer.Differences("", answer)
	want := []string{".surplus is not in the model", ".tasks[].state is boolean, and the model has string"}
	if !slices.Equal(got, want) {
		t.Errorf("found %q", got)
	}
}
