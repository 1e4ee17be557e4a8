package form

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
)

// item is an entry of a list or map on its way to becoming a row. A map's is an object of "key" and "value".
type item struct {
	// id names an item that exists upstream in the same way from one request to the next. A new item has none.
	id string
	// identity is its key, or its content if it has no key. Several items may share one.
	identity string
	current  any
	given    any
	isGiven  bool

	// was is its position before it was edited, or -1 if it is new.
	was       int
	isRemoved bool
	// isMoved puts it in front of before, or last if that is nil.
	isMoved bool
	before  *item
	// seenAs is set while a conflict over its removal is open, to the digest that the author saw.
	seenAs string
}

func newItem(given any) *item {
	if _, isBlankRow := given.(newRow); isBlankRow {
		return &item{was: -1}
	}
	return &item{was: -1, given: given, isGiven: true}
}

func (f *Field) isCollection() bool { return f != nil && (f.Type == List || f.Type == Map) }

func (f *Field) item() Field {
	if f.Item == nil {
		return Field{Type: Text}
	}
	return *f.Item
}

// row describes each row of a list or map.
func (f *Field) row() *Field {
	row := f.item()
	if f.Type == List {
		return &row
	}
	row.Name, row.Label = "value", "Value"
	return &Field{Type: Group, Fields: []*Field{{Name: "key", Type: Text, Label: "Key", Exact: f.Exact}, &row}}
}

// uniqueKey names the part of a row that no two rows may share, if there is one.
func (f *Field) uniqueKey() string {
	if f.Type == Map {
		return "key"
	}
	return f.Key
}

// keyName names the part by which item edits find a row. Without one they go by its whole content.
func (f *Field) keyName() string { return cmp.Or(f.uniqueKey(), f.MatchBy) }

// keyOf is what an item edit gives as its key to find this item.
func (f *Field) keyOf(value any) any {
	if name := f.keyName(); name != "" {
		return asObject(value)[name]
	}
	return f.row().withoutSecrets(value)
}

// identityOf writes a key as a page would post it.
func (f *Field) identityOf(key any) string {
	if f.keyName() == "" {
		return unixLines(f.row().format(key))
	}
	if marks, isPosted := key.(posted); isPosted {
		key, _ = marks.value() // the key's own field reports what cannot be read
	}
	return unixLines(Format(key))
}

// withoutSecrets copies a value that this field describes.
func (f *Field) withoutSecrets(value any) any {
	if f == nil {
		return value
	}
	if f.Type == Secret {
		return nil
	}
	switch value := value.(type) {
	case []any:
		rows := make([]any, len(value))
		for i, row := range value {
			rows[i] = f.Item.withoutSecrets(row)
		}
		return rows
	case map[string]any:
		object := Values{}
		for name, part := range value {
			if kept := cmp.Or(f.Item, f.part(name)).withoutSecrets(part); kept != nil {
				object[name] = kept
			}
		}
		return object
	}
	return value
}

// itemIDs numbers the items that share an identity.
type itemIDs map[string]int

func (ids itemIDs) next(identity string) string {
	ids[identity]++
	return shortDigest(identity) + "." + strconv.Itoa(ids[identity])
}

func (f *Field) currentItems() (items []*item) {
	values, _ := f.Current.([]any)
	if f.Type == Map {
		values = mapRows(asObject(f.Current))
	}
	ids := itemIDs{}
	for i, value := range values {
		identity := f.identityOf(f.keyOf(value))
		items = append(items, &item{id: ids.next(identity), identity: identity, current: value, was: i})
	}
	return items
}

func mapRows(entries map[string]any) (rows []any) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		rows = append(rows, Values{"key": key, "value": entries[key]})
	}
	return rows
}

// findMoves marks the items that are new or out of their earlier order, and gives each the next that is neither.
func findMoves(items []*item) {
	var next *item
	limit := math.MaxInt
	for _, it := range slices.Backward(items) {
		if it.was >= 0 && it.was < limit {
			next, limit = it, it.was
		} else {
			it.isMoved, it.before = true, next
		}
	}
}

// arrange keeps the current items in their order, and puts the edited ones that are new or moved among them.
func arrange(current, edited []*item) (items []*item) {
	inFrontOf := map[*item][]*item{}
	for _, it := range edited {
		if it.isMoved {
			inFrontOf[it.before] = append(inFrontOf[it.before], it)
		}
	}
	for _, it := range current {
		items = append(items, inFrontOf[it]...)
		if !it.isRemoved && !it.isMoved {
			items = append(items, it)
		}
	}
	return append(items, inFrontOf[nil]...)
}

// itemName names an item for people, without giving away a script, an env value or a secret.
func (f *Field) itemName(value any) string {
	key := f.keyOf(value)
	if f.Sensitive || key == nil || f.keyName() == "" && f.holdsSensitive() {
		return "an entry"
	}
	if f.keyName() != "" {
		return shorten(Format(key))
	}
	return shorten(f.row().describe(key))
}

func shorten(text string) string {
	const most = 120
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
