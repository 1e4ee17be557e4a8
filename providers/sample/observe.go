package sample

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// seen is what the answers held in one place.
type seen struct {
	// types counts the values of each type.
	types map[Type]int
	// unknown are a few of the values that the adapter does not know.
	unknown []string
	// unread has the types of a record's fields that the adapter does not read, by their names or otherKeys.
	unread map[string][]Type
}

// otherKeys stands for keys that may be users' words.
const otherKeys = "*"

const mostUnknown = 5

// observe compares a decoded value with the field. It looks only into the lists and objects that the adapter does.
func (f *field) observe(value any) {
	have := f.typeOf(value)
	if f.types == nil {
		f.types = map[Type]int{}
	}
	f.types[have]++
	if have == null || !f.accepts(have) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		f.observeObject(value)
	case []any:
		for _, item := range value {
			if f.item != nil {
				f.item.observe(item)
			}
		}
	default:
		f.observeScalar(fmt.Sprint(value))
	}
}

func (f *field) observeScalar(text string) {
	if f.knows == nil || text == "" && !f.needed || f.knows(text) {
		return
	}
	if len(f.unknown) < mostUnknown && !slices.Contains(f.unknown, text) {
		f.unknown = append(f.unknown, text)
	}
}

func (f *field) observeObject(object map[string]any) {
	if f.fields == nil {
		for _, value := range object {
			if f.item != nil {
				f.item.observe(value)
			}
		}
		return
	}
	var unread []string
	for key, value := range object {
		inner := f.fields[strings.ToLower(key)]
		if inner == nil {
			unread = append(unread, key)
			continue
		}
		inner.name = key
		inner.observe(value)
	}
	// An object that has few of the expected fields may be a map of users' keys in the record's place.
	isRecord := len(object)-len(unread) >= min(2, len(f.fields))
	for _, key := range unread {
		have := jsonType(object[key])
		if !isRecord {
			key = otherKeys
		}
		f.noteUnread(key, have)
	}
}

func (f *field) noteUnread(key string, have Type) {
	if f.unread == nil {
		f.unread = map[string][]Type{}
	}
	if !slices.Contains(f.unread[key], have) {
		f.unread[key] = append(f.unread[key], have)
	}
}

func jsonType(value any) Type {
	switch value.(type) {
	case string:
		return String
	case json.Number:
		return Number
	case bool:
		return Boolean
	case map[string]any:
		return Object
	case []any:
		return List
	}
	return null
}

// typeOf tells an integer or a time from other numbers and strings where one is wanted.
func (f *field) typeOf(value any) Type {
	if number, isNumber := value.(json.Number); isNumber && f.want == Integer {
		if _, err := number.Int64(); err == nil {
			return Integer
		}
	}
	if text, isText := value.(string); isText && f.want == Time {
		if _, err := time.Parse(time.RFC3339, text); err == nil {
			return Time
		}
	}
	return jsonType(value)
}

// accepts lets a Scalar that the call does not name be anything, since such a type decodes anything.
func (f *field) accepts(have Type) bool {
	if f.want == Scalar {
		return have != Object && have != List || !f.matters()
	}
	return f.want == Any || have == f.want || have == null
}

// values counts those that were not null.
func (f *field) values() (n int) {
	for have, count := range f.types {
		if have != null {
			n += count
		}
	}
	return n
}

// addStrings adds every string in a decoded value to the set, in lower case.
func addStrings(set map[string]bool, value any) {
	switch value := value.(type) {
	case string:
		set[strings.ToLower(value)] = true
	case []any:
		for _, item := range value {
			addStrings(set, item)
		}
	case map[string]any:
		for _, item := range value {
			addStrings(set, item)
		}
	}
}
