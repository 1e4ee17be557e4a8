package sim

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
)

var uuidPattern = regexp.MustCompile(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// decode checks the text of a paramValue and returns the value as an
// instance's state holds it.
func (p param) decode(value string) (any, error) {
	kind := p.kind()
	invalid := fmt.Errorf("Invalid format %s %s: %s", kind, p.code(), value) //nolint:staticcheck // the vendor's wording
	switch {
	case kind == "json" || strings.HasPrefix(kind, "map") || strings.HasPrefix(kind, "array"):
		var v any
		if json.Unmarshal([]byte(value), &v) != nil {
			return nil, invalid
		}
		return v, p.checkStructure(v)
	case strings.HasPrefix(kind, "integer"):
		n, err := strconv.Atoi(value)
		if err != nil || kind == "integer > 0" && n <= 0 || kind == "integer >= 0" && n < 0 {
			return nil, invalid
		}
		if !p.within("minvalue", "maxvalue", n) {
			return nil, fmt.Errorf("значение %s вне диапазона: %d", p.code(), n)
		}
		return n, p.checkListed(value)
	case kind == "boolean":
		if value != "true" && value != "false" {
			return nil, invalid
		}
		return value == "true", p.checkListed(value)
	case kind == "uuid" && !uuidPattern.MatchString(value),
		!p.within("minlength", "maxlength", utf8.RuneCountInString(value)),
		!p.matches(value):
		return nil, invalid
	}
	return value, p.checkListed(value)
}

func (p param) within(low, high string, n int) bool {
	return (text(p[low]) == "" || n >= number(p[low])) && (text(p[high]) == "" || n <= number(p[high]))
}

func (p param) matches(value string) bool {
	pattern, err := regexp2.Compile(text(p["regex"]), regexp2.RE2)
	if err != nil {
		return true
	}
	pattern.MatchTimeout = time.Second
	ok, _ := pattern.MatchString(value)
	return ok
}

func (p param) checkListed(value string) error {
	if allowed := p.allowed(); allowed != nil && !slices.Contains(allowed, value) {
		return fmt.Errorf("значение '%s' параметра %s не входит в список", value, p.code())
	}
	return nil
}

func (p param) checkStructure(v any) error {
	switch {
	case strings.HasPrefix(p.kind(), "map"):
		return p.checkMembers(v)
	case strings.HasPrefix(p.kind(), "array"):
		items, ok := v.([]any)
		if !ok {
			return fmt.Errorf("параметр %s должен быть массивом", p.code())
		}
		for _, item := range items {
			err := p.checkListed(text(item))
			if p.kind() == "array-map-fixed" {
				err = p.checkMembers(item)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p param) checkMembers(v any) error {
	group, ok := v.(object)
	if !ok {
		return fmt.Errorf("параметр %s должен быть объектом", p.code())
	}
	for _, m := range p.members() {
		value := group[m.code()]
		if text(value) == "" {
			if m.needed(group) {
				return fmt.Errorf("не указан обязательный параметр %s.%s", p.code(), m.code())
			}
			continue
		}
		decoded, err := m.decode(text(value))
		if err != nil {
			return err
		}
		_, quoted := value.(string)
		if _, isText := decoded.(string); quoted != isText {
			return fmt.Errorf("параметр %s.%s должен иметь тип %s", p.code(), m.code(), m.kind())
		}
	}
	return nil
}

// needed reports whether the parameter must have a value beside these others.
// One that depends on others is needed once any of them is set.
func (p param) needed(siblings object) bool {
	dependsOn := strings.FieldsFunc(text(p["dependsOn"]), func(r rune) bool { return r == ',' || r == ' ' })
	return p.is("isRequired") && (len(dependsOn) == 0 || slices.ContainsFunc(dependsOn, func(code string) bool {
		return text(siblings[code]) != "" && text(siblings[code]) != "false"
	}))
}

// walk visits each value of a parameter tree that is not itself a group.
func walk(params []param, values object, visit func(p param, holder object)) {
	for _, p := range params {
		value, present := values[p.code()]
		members := p.members()
		switch group, isGroup := value.(object); {
		case !present:
		case len(members) == 0:
			visit(p, values)
		case isGroup:
			walk(members, group, visit)
		default:
			for _, row := range objects(value) {
				walk(members, row, visit)
			}
		}
	}
}
