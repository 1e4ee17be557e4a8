package nubes

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
)

const uuidSyntax = `[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`

var anyUUID = regexp.MustCompile(uuidSyntax)

func isUUID(text string) bool { return text != "" && anyUUID.FindString(text) == text }

// unpack opens an object or array that is given as a string of JSON.
func unpack(value any) any {
	text, _ := value.(string)
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return value
	}
	for _, encoded := range [][]byte{[]byte(text), []byte(scalar(text).text())} {
		var opened any
		if providers.CheckNesting(encoded) == nil && json.Unmarshal(encoded, &opened) == nil {
			return opened
		}
	}
	return value
}

// lowerUUIDs puts every UUID in lower case, the only spelling that a create recognises.
func lowerUUIDs(value any) any {
	switch value := value.(type) {
	case string:
		if isUUID(value) {
			return strings.ToLower(value)
		}
	case []any:
		lowered := make([]any, len(value))
		for i, item := range value {
			lowered[i] = lowerUUIDs(item)
		}
		return lowered
	case map[string]any:
		lowered := map[string]any{}
		for key, item := range value {
			lowered[key] = lowerUUIDs(item)
		}
		return lowered
	}
	return value
}

// typed gives a default, or a value from an instance's state, the type that the
// parameter declares. Secrets are left out. What does not fit is kept as it is.
func (p param) typed(value any) any {
	text := jsonText(value)
	if text == "" || p.isSecret() || isMask(text) {
		return nil
	}
	switch p.kind() {
	case kindInteger:
		if number, ok := scalar(text).number(); ok {
			return number
		}
	case kindBoolean:
		if truth, err := strconv.ParseBool(strings.TrimSpace(text)); err == nil {
			return truth
		}
	case kindText, kindUUID:
		return lowerUUIDs(text)
	case kindGroup:
		return p.typedMembers(unpack(value))
	case kindRows:
		rows, isList := unpack(value).([]any)
		if !isList {
			return nil
		}
		typed := make([]any, len(rows))
		for i, row := range rows {
			typed[i] = p.typedMembers(unpack(row))
		}
		return typed
	case kindAccessList:
		if text, isText := unpack(value).(string); isText {
			return form.Plain(scalar(text).items())
		}
	}
	return lowerUUIDs(unpack(value))
}

// typedMembers keeps the keys that the metadata does not describe, so that a modify sends them back.
func (p param) typedMembers(value any) any {
	group, isGroup := value.(map[string]any)
	if !isGroup {
		return nil
	}
	typed := map[string]any{}
	for code, member := range group {
		if i := slices.IndexFunc(p.Members, func(m param) bool { return m.Code == code }); i >= 0 {
			member = p.Members[i].typed(member)
		} else if isMask(jsonText(member)) {
			member = nil
		}
		if member != nil {
			typed[code] = member
		}
	}
	return typed
}

// tolerance compares an instance's state with what was asked for, without regard to
// the order of keys and rows, the type of scalars or the case of UUIDs.
var tolerance = jsondoc.Tolerance{Lists: jsondoc.AnyOrder, MissingIsEmpty: true, Unpack: unpackLike, SameScalar: sameScalar}

// unpackLike also reads comma-separated text where a list is wanted.
func unpackLike(state, want any) any {
	unpacked := unpack(state)
	_, wantsList := want.([]any)
	_, isList := unpacked.([]any)
	text, isText := state.(string)
	if wantsList && isText && !isList {
		return form.Plain(scalar(text).items())
	}
	return unpacked
}

func sameScalar(state, want any) bool {
	have := jsonText(lowerUUIDs(state))
	wanted := jsonText(lowerUUIDs(want))
	if want == nil || wanted == form.Mask {
		return true
	}
	_, isBool := want.(bool)
	return have == wanted || scalar(have).text() == wanted || isBool && strings.EqualFold(have, wanted)
}

func isObject(value any) bool {
	_, ok := value.(jsondoc.Object)
	return ok
}

// maxLevels bounds walks through JSON inside strings, which hides its depth from providers.CheckNesting.
const maxLevels = 16

// leaves visits each value that is not an object or a list of objects, in the order of its path.
// What lies deeper than maxLevels is masked, since its codes are not looked at for secrets.
func leaves(value any, path []string, visit func(path []string, value any)) {
	if len(path) > maxLevels {
		visit(path, form.Mask)
		return
	}
	switch value := unpack(value).(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			leaves(value[key], append(slices.Clip(path), key), visit)
		}
	case []any:
		if !slices.ContainsFunc(value, isObject) {
			visit(path, value)
			return
		}
		for i, row := range value {
			leaves(row, append(slices.Clip(path), strconv.Itoa(i+1)), visit)
		}
	default:
		visit(path, value)
	}
}

// setting finds a value by its code at any depth, so that it is found in either schema.
func setting(params map[string]any, code string) (found any) {
	leaves(params, nil, func(path []string, value any) {
		if found == nil && len(path) > 0 && path[len(path)-1] == code {
			found = value
		}
	})
	return found
}

func settingText(params map[string]any, code string) string {
	return jsonText(lowerUUIDs(setting(params, code)))
}
