package jsondoc

import (
	"bytes"
	"encoding/json"
)

// Clone copies a JSON value deeply.
func Clone[T any](value T) T {
	switch original := any(value).(type) {
	case Object:
		copied := make(Object, len(original))
		for key, item := range original {
			copied[key] = Clone(item)
		}
		return any(copied).(T)
	case []any:
		copied := make([]any, len(original))
		for i, item := range original {
			copied[i] = Clone(item)
		}
		return any(copied).(T)
	}
	return value
}

// Decode unmarshals JSON. Numbers that land in an interface keep their digits.
func Decode(encoded []byte, to any) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	return decoder.Decode(to)
}

// Convert passes a value through JSON into another type, as Decode reads it.
func Convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return Decode(encoded, to)
}
