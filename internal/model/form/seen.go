package form

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// SeenInput is the name of the hidden input in which a page says what its author saw.
const SeenInput = "seen"

// seen is what was upstream when a page was drawn. It holds digests in place of values, since it goes into drafts.
type seen struct {
	Opened int64 `json:"opened,omitempty"`
	// Changed names what has changed upstream between the opening and this drawing.
	Changed []string `json:"changed,omitempty"`
	// Fields are by the digest of their address.
	Fields map[string]seenField `json:"fields"`
	// Secret and Sensitive list inputs, so that they stay out of drafts after their fields have left the form.
	Secret    []string `json:"secret,omitempty"`
	Sensitive []string `json:"sensitive,omitempty"`
}

type seenField struct {
	Current string     `json:"c,omitempty"`
	Items   []seenItem `json:"i,omitempty"`
	// Shown is the digest of the inputs of a field that later ones may depend on.
	Shown string `json:"s,omitempty"`
	// Default is the choice that was shown, if nobody had picked it. Label is the shown choice's label.
	Default string `json:"d,omitempty"`
	Label   string `json:"l,omitempty"`
}

type seenItem struct {
	ID   string `json:"id"`
	Name string `json:"n,omitempty"`
	// Current is empty for a row whose item was already gone.
	Current string `json:"c,omitempty"`
	// Shown is the digest of the row's inputs, if it was untouched.
	Shown string `json:"s,omitempty"`
}

func shortDigest(text string) string {
	if text == "" {
		return ""
	}
	return strconv.FormatUint(digest(unixLines(text)), 36)
}

func (f *Field) currentDigest() string { return f.digestOf(f.Current) }

// digestOf is empty for an unset value.
func (f *Field) digestOf(value any) string {
	if f.Exact && value == "" {
		return "empty"
	}
	return shortDigest(f.format(value))
}

func (f *Field) itemDigest(it *item) string {
	return shortDigest("=" + Format(f.row().withoutSecrets(it.current)))
}

// isTracked reports whether a page records the field. A row without parts is recorded by its list, and a secret never.
func (f *Field) isTracked() bool {
	isPlainRow := f.parent != nil && f.parent.Type == List && !f.HasParts()
	isSecret := f.Type == Secret || f.Type == List && f.item().Type == Secret
	return f.address != "" && (f.Type != Group || f.Exact) && !isPlainRow && !isSecret
}

// seen is the field as the posting page showed it. In an item that was added upstream meanwhile, it counts as unset.
func (f *Field) seen() (seenField, bool) {
	if f.page == nil || !f.isTracked() {
		return seenField{}, false
	}
	was, isKnown := f.page.seen.Fields[shortDigest(f.address)]
	return was, isKnown || f.isInUnseenItem()
}

func (f *Field) isInUnseenItem() bool {
	if f.parent == nil {
		return false
	}
	if !f.parent.isCollection() {
		return f.parent.isInUnseenItem()
	}
	list, isKnown := f.parent.seen()
	return isKnown && !slices.ContainsFunc(list.Items, func(it seenItem) bool { return it.ID == f.id && it.Current != "" })
}

// Opened is when the author first opened the form, which is now unless the values came from a page that says otherwise.
func (f *Field) Opened(now time.Time) time.Time {
	f.opened = now.UnixMilli()
	if f.page != nil && f.page.seen.Opened != 0 {
		f.opened = f.page.seen.Opened
	}
	return time.UnixMilli(f.opened)
}

// Seen is the value of a page's SeenInput.
func (f *Field) Seen() string {
	now := seen{Opened: f.opened, Changed: f.ChangedSinceOpened(), Fields: map[string]seenField{}}
	now.Secret, now.Sensitive = f.PrivateInputs()
	f.Walk(func(field *Field) bool {
		if field.isTracked() {
			now.Fields[shortDigest(field.address)] = field.asSeen()
		}
		return true
	})
	text, _ := json.Marshal(now) // it holds only texts and numbers
	return string(text)
}

func (f *Field) asSeen() (now seenField) {
	if f.isControlling() {
		now.Shown = f.shownDigest()
	}
	if f.isCollection() {
		now.Items = f.itemsAsSeen()
	}
	switch {
	case f.isCollection() && !f.Exact:
	case len(f.conflicts) > 0: // it stays out of date until the author decides
		was, _ := f.seen()
		now.Current = was.Current
	default:
		now.Current = f.currentDigest()
	}
	if f.Type != Choice || f.Sensitive {
		return now
	}
	if label := f.InputLabel(); label != f.Input() {
		now.Label = label
	}
	if f.Current == nil && !f.IsTouched() && !f.isHidden() && !f.isInRow() {
		now.Default = f.Input()
	}
	return now
}

func (f *Field) itemsAsSeen() (items []seenItem) {
	rows := map[string]*Field{}
	for _, row := range f.Fields {
		rows[row.id] = row
	}
	for _, it := range f.upstream {
		now := seenItem{ID: it.id, Name: f.itemName(it.current), Current: f.itemDigest(it)}
		if row := rows[it.id]; row != nil && !row.IsTouched() {
			now.Shown = row.shownDigest()
		}
		if it.seenAs != "" {
			now.Current = it.seenAs
		}
		items = append(items, now)
		delete(rows, it.id)
	}
	for _, row := range f.Fields {
		if row.id != "" && rows[row.id] != nil {
			items = append(items, seenItem{ID: row.id, Name: f.itemName(row.Data())})
		}
	}
	return items
}

const maxChangedNames = 30

// ChangedSinceOpened names the fields and items that have changed upstream since the posting page was first opened.
func (f *Field) ChangedSinceOpened() (names []string) {
	if f.page == nil {
		return nil
	}
	note := func(name string) {
		if len(names) < maxChangedNames && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, earlier := range f.page.seen.Changed {
		note(shorten(earlier))
	}
	f.Walk(func(field *Field) bool {
		was, isKnown := field.seen()
		switch {
		case field.Hidden || field.id != "" && field.isInUnseenItem():
			return false
		case !isKnown:
		case field.Exact && (was.Current == "") != (field.Current == nil):
			note(shorten(field.trail()))
			return false
		case field.Type == Group: // its parts are named
		case field.isCollection():
			for _, change := range field.itemChanges(was.Items) {
				note(shorten(field.trail() + " › " + change))
			}
		case was.Current != field.currentDigest():
			note(shorten(field.trail()))
		}
		return true
	})
	return names
}

func (f *Field) itemChanges(was []seenItem) (changes []string) {
	wasThere, isThere := map[string]bool{}, map[string]bool{}
	for _, it := range was {
		wasThere[it.ID] = it.Current != ""
	}
	for _, it := range f.upstream {
		isThere[it.id] = true
		if !wasThere[it.id] {
			changes = append(changes, f.itemName(it.current)+" (added)")
		} else if it.seenAs != "" {
			changes = append(changes, f.itemName(it.current))
		}
	}
	for _, it := range was {
		if wasThere[it.ID] && !isThere[it.ID] {
			changes = append(changes, it.Name+" (removed)")
		}
	}
	return changes
}

// trail names a field that exists upstream, with the groups and items around it.
func (f *Field) trail() string {
	switch {
	case f.parent.parent == nil:
		return f.Title()
	case f.parent.isCollection():
		return f.parent.trail() + " › " + f.parent.itemName(f.Current)
	case f.parent.isMapRow():
		return f.parent.trail()
	}
	return f.parent.trail() + " › " + f.Title()
}
