package form

import (
	"cmp"
	"fmt"
	"strconv"
)

// The answers to a Conflict.
const (
	KeepMine   = "mine"
	TakeTheirs = "theirs"
)

const answerPrefix = "resolve/"

// Conflict is a field or item that both the author and someone else have changed. It is an error until it is answered.
type Conflict struct {
	// Input takes KeepMine or TakeTheirs. Its name depends on their value, so an answer never covers a later change.
	Input   string
	Message string
	// Theirs is what is there now, if anything.
	Theirs string
	// MineLabel and TheirsLabel word the answers.
	MineLabel, TheirsLabel string
}

// Conflicts lists the open conflicts over the field, or over whole items of it.
func (f *Field) Conflicts() []Conflict { return f.conflicts }

// contest returns the author's answer to a conflict, and fails the field while there is none.
func (f *Field) contest(about string, conflict Conflict) string {
	conflict.Input = answerPrefix + shortDigest(f.address+"\x00"+about)
	if f.page != nil {
		if answer := f.page.inputs.Get(conflict.Input); answer == KeepMine || answer == TakeTheirs {
			return answer
		}
	}
	f.conflicts = append(f.conflicts, conflict)
	f.Fail("%s", conflict.Message)
	return ""
}

func (f *Field) contestMissing(id, message string) string {
	return f.contest(id, Conflict{Message: message, MineLabel: "Add it with my values", TheirsLabel: "Leave it out"})
}

// mergeValue settles a posted value that has changed upstream since the page was drawn.
func (f *Field) mergeValue() {
	was, isKnown := f.seen()
	text, isText := f.given.(string)
	isEntered := isText || f.Exact && f.isPosted()
	if !isKnown || !isEntered || was.Current == f.currentDigest() || f.Error == "" && f.equal(f.Value, f.Current) {
		return
	}
	entered := shortDigest(text)
	if f.Exact && f.Error == "" {
		entered = f.digestOf(f.Value)
	}
	isTouched := entered != was.Current && !f.isPostedDefault()
	if isTouched {
		conflict := Conflict{
			Message: "Someone else changed this too, after you opened the form.", Theirs: f.describe(f.Current),
			MineLabel: "Keep my value", TheirsLabel: "Take theirs",
		}
		if f.Current == nil {
			conflict.Message = "Someone else cleared this after you opened the form."
		}
		if f.contest(f.currentDigest(), conflict) != TakeTheirs {
			return
		}
	}
	f.Value, f.Error, f.typed = f.Current, "", ""
}

// mergeRows carries what the author did to the rows of a page over to the items as they are now.
func (f *Field) mergeRows(was []seenItem) []*item {
	positions := map[string]int{}
	for i, it := range was {
		positions[it.ID] = i
	}
	unposted := map[string]*item{}
	for _, it := range f.upstream {
		unposted[it.id] = it
	}

	var mine []*item
	ids := itemIDs{}
	for _, given := range f.givenRows() {
		id := f.postedID(given, ids)
		position, wasSeen := positions[id]
		it := unposted[id]
		switch {
		case it != nil:
			delete(unposted, id)
			it.given, it.isGiven, it.was = given, true, -1
			if wasSeen {
				it.was = position
			}
		case wasSeen:
			it = f.rowOfMissing(was[position], given)
		default:
			it = newItem(given)
		}
		if it != nil {
			mine = append(mine, it)
		}
	}
	for _, it := range f.upstream {
		if position, wasSeen := positions[it.id]; wasSeen && unposted[it.id] != nil {
			f.removeSeen(it, was[position])
		}
	}
	findMoves(mine)
	return arrange(f.upstream, mine)
}

// postedID finds a posted row's item by its key or its text, or else by the id that the page gave the row.
func (f *Field) postedID(given any, ids itemIDs) string {
	text, isText := given.(string)
	quoted, isQuoted := asObject(given)[quotedMark].(string)
	switch {
	case isQuoted:
		return ids.next(quoted)
	case f.uniqueKey() != "":
		return ids.next(f.identityOf(f.keyOf(given)))
	case isText:
		return ids.next(unixLines(text))
	}
	id, _ := asObject(given)[presence].(string)
	return id
}

// rowOfMissing drops a row whose item someone else has removed, unless the author has changed it.
func (f *Field) rowOfMissing(was seenItem, given any) *item {
	if was.Shown == strconv.FormatUint(postedDigest("", given), 36) {
		return nil
	}
	it := newItem(given)
	message := fmt.Sprintf("You changed “%s”, but someone else has removed or replaced it.", shorten(was.Name))
	switch f.contestMissing(was.ID, message) {
	case TakeTheirs:
		return nil
	case "":
		it.id = was.ID
	}
	return it
}

// removeSeen removes an item whose row the author removed, which is a conflict if someone else has changed it.
func (f *Field) removeSeen(it *item, was seenItem) {
	it.isRemoved = true
	if was.Current == f.itemDigest(it) {
		return
	}
	theirs := f.row().withoutSecrets(it.current)
	switch f.contest(it.id+f.itemDigest(it), Conflict{
		Message: fmt.Sprintf("You removed “%s”, but someone else has changed it.", f.itemName(it.current)),
		Theirs:  f.row().describe(theirs), MineLabel: "Remove it anyway", TheirsLabel: "Keep it",
	}) {
	case TakeTheirs:
		it.isRemoved = false
	case "":
		it.seenAs = cmp.Or(was.Current, "none")
	}
}
