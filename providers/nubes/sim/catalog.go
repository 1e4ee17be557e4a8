package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/providers"
)

// object is a JSON object. Definitions are kept in this form so that keys the
// simulator does not know are served as they were given.
type object = map[string]any

// Service is the definition of one service: the bodies of its metadata calls.
type Service struct {
	svc        object
	operations []object
}

// ID is the service's number.
func (s Service) ID() int { return number(s.svc["svcId"]) }

func (s Service) title() string { return text(s.svc["svc"]) }

// operation finds an operation's definition by name, or returns nil.
func (s Service) operation(name string) object {
	for _, op := range s.operations {
		if op["operation"] == name {
			return op
		}
	}
	return nil
}

// ParseService reads a definition: "service" holds the body of
// GET /services/{id}, and "operations" the body of each GET /serviceOperation/{id}.
func ParseService(data []byte) (Service, error) {
	var file struct {
		Service    struct{ Svc object }
		Operations []struct{ SvcOperation object }
	}
	if err := json.Unmarshal([]byte(providers.Text(data)), &file); err != nil {
		return Service{}, fmt.Errorf("not a service definition: %w", err)
	}
	s := Service{svc: file.Service.Svc}
	if s.ID() <= 0 {
		return Service{}, errors.New("not a service definition: service.svc.svcId is missing")
	}
	for i, op := range file.Operations {
		if number(op.SvcOperation["svcOperationId"]) <= 0 || text(op.SvcOperation["operation"]) == "" {
			return Service{}, fmt.Errorf("operations[%d].svcOperation needs svcOperationId and operation", i)
		}
		s.operations = append(s.operations, op.SvcOperation)
	}
	for _, listed := range objects(s.svc["operations"]) {
		if s.operation(text(listed["operation"])) == nil {
			return Service{}, fmt.Errorf("the service lists the operation %q, which the file does not define", listed["operation"])
		}
	}
	return s, nil
}

// LoadServices reads every JSON file of a folder as one service.
func LoadServices(dir string) ([]Service, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var services []Service
	definedIn := map[string]string{}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || strings.HasPrefix(name, ".") || !strings.EqualFold(filepath.Ext(name), ".json") {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		s, err := ParseService(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		// The metadata calls take an operation's id alone, so it is unique across services.
		ids := []string{"service " + strconv.Itoa(s.ID())}
		for _, op := range s.operations {
			ids = append(ids, "operation "+text(op["svcOperationId"]))
		}
		for _, id := range ids {
			if other, taken := definedIn[id]; taken {
				return nil, fmt.Errorf("%s and %s both define %s; keep one of them", other, name, id)
			}
			definedIn[id] = name
		}
		services = append(services, s)
	}
	if len(services) == 0 {
		return nil, fmt.Errorf("%s holds no .json file with a service definition", dir)
	}
	return services, nil
}

// param is the definition of a parameter or of a sub-parameter.
type param object

func paramsOf(operation object) []param {
	var params []param
	for _, p := range objects(operation["cfsParams"]) {
		params = append(params, p)
	}
	return params
}

func (p param) id() int { return number(p["svcOperationCfsParamId"]) }

func (p param) code() string {
	return text(p["svcOperationCfsParam"]) + text(p["svcOperationCfsSubparam"])
}

func (p param) kind() string { return html.UnescapeString(text(p["dataType"])) }

func (p param) is(flag string) bool { return text(p[flag]) == "true" }

func (p param) members() []param {
	descriptor, _ := p["dataDescriptor"].(object)
	var members []param
	for _, member := range descriptor {
		if m, ok := member.(object); ok {
			members = append(members, m)
		}
	}
	slices.SortFunc(members, func(a, b param) int { return strings.Compare(a.code(), b.code()) })
	return members
}

// allowed is the value list, or nil where there is none or only a placeholder.
func (p param) allowed() []string {
	list := html.UnescapeString(text(p["valueList"]))
	if list == "" || list == "{}" {
		return nil
	}
	var items []any
	if json.Unmarshal([]byte(list), &items) != nil {
		for item := range strings.SplitSeq(list, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	var values []string
	for _, item := range items {
		values = append(values, text(item))
	}
	return values
}

// text is a JSON value as it stands inside paramValue.
func text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	data, _ := json.Marshal(v)
	return string(data)
}

func number(v any) int {
	n, _ := strconv.Atoi(text(v))
	return n
}

func objects(v any) []object {
	items, _ := v.([]any)
	var all []object
	for _, item := range items {
		if o, ok := item.(object); ok {
			all = append(all, o)
		}
	}
	return all
}
