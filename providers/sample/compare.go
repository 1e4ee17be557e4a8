package sample

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// comparison puts the differences and the shape of one call's answers into words.
type comparison struct {
	*Result
	// values are the strings of all the connection's answers, in lower case.
	values map[string]bool
}

// describe takes a field that some answer held.
func (c comparison) describe(f *field, path string) {
	subject := cmp.Or(path, "The answer")
	types := slices.Collect(maps.Keys(f.types))
	c.Shape[cmp.Or(path, ".")] = either(types)
	if wrong := slices.DeleteFunc(types, f.accepts); len(wrong) > 0 {
		c.differs("", "%s has the type %s, where Watchbill expects %s.", subject, either(wrong), f.want)
	}
	if len(f.unknown) > 0 {
		slices.Sort(f.unknown)
		c.differs(fmt.Sprintf("It holds %.60q.", f.unknown), "%s has a value that Watchbill does not know.", subject)
	}
	switch {
	case f.fields != nil && f.types[Object] > 0:
		c.describeRecord(f, path)
	case f.item != nil && len(f.item.types) > 0 && f.want == List:
		c.describe(f.item, path+"[]")
	case f.item != nil && len(f.item.types) > 0:
		c.describe(f.item, join(path, otherKeys))
	case f.item != nil && f.item.holdsRecords && f.types[List]+f.types[null] > 0:
		c.didNotSee("The list is empty.")
	case f.item != nil && f.item.matters() && f.types[f.want] > 0:
		c.didNotSee("%s is empty.", subject)
	case path == "" && f.want == Object && f.types[null] > 0:
		c.differs("", "The answer is null.")
	case f.values() == 0 && f.matters() && (!f.needed || f.want == List):
		c.didNotSee("%s is always null.", subject)
	}
}

func (c comparison) describeRecord(record *field, path string) {
	for _, key := range slices.Sorted(maps.Keys(record.fields)) {
		f := record.fields[key]
		c.checkPresence(record, f, join(path, f.name))
		if len(f.types) > 0 {
			c.describe(f, join(path, f.name))
		}
	}
	unread := map[string][]Type{}
	for key, types := range record.unread {
		// A key that is also a value somewhere is likely to be the name of something.
		if !fieldName.MatchString(key) || c.values[strings.ToLower(key)] {
			key = otherKeys
		}
		unread[key] = append(unread[key], types...)
	}
	for key, types := range unread {
		c.Shape[join(path, key)] = either(types) + ", not read"
	}
}

// fieldName leaves out the dots, hyphens and runs of digits that names, ids and addresses have.
var fieldName = regexp.MustCompile(`^(?:[A-Za-z_]\d?){1,40}$`)

func (c comparison) checkPresence(record, f *field, path string) {
	present := f.values()
	if f.want == List {
		present += f.types[null] // as servers written in Go send an empty list
	}
	if len(f.types) == 0 {
		c.Shape[path] = "not seen"
	}
	switch {
	case f.needed && present == 0, len(f.types) == 0 && f.seemsRenamedIn(record):
		c.differs("", "%s is absent.", path)
	case f.needed && present < record.types[Object]:
		c.differs(fmt.Sprintf("%d of %d have it.", present, record.types[Object]), "%s is absent from some records.", path)
	case len(f.types) == 0 && f.matters():
		c.didNotSee("No answer held %s.", path)
	}
}

// seemsRenamedIn tells an empty list of records that was left out from one that came under another name.
func (f *field) seemsRenamedIn(envelope *field) bool {
	if f.want != List || f.item == nil || !f.item.holdsRecords {
		return false
	}
	return slices.Contains(slices.Concat(slices.Collect(maps.Values(envelope.unread))...), List)
}

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

func either(types []Type) string {
	var names []string
	for _, each := range types {
		names = append(names, string(each))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " or ")
}
