package form

import "slices"

// HasSwitch reports whether a page shows a checkbox that sets or unsets an Exact group, list or map as a whole.
func (f *Field) HasSwitch() bool {
	if !f.Exact || !f.HasParts() || f.isItem() {
		return false
	}
	return !f.Required || f.Current == nil && isEmpty(f.entered()) && f.mayBeEmpty()
}

// readSwitch decides, before the parts are bound, whether the field is set while nothing is in it.
func (f *Field) readSwitch() {
	inputs, isPosted := f.given.(posted)
	_, isEdits := f.given.(itemEdits)
	was, _ := f.seen()
	wasSet, exists := was.Current != "", f.Current != nil
	if text, isText := f.given.(string); isText && trim(text) == "" {
		f.Fail("Give null to unset this.")
	}
	switch {
	case f.isItem():
		f.keepsEmpty = !f.isNull()
	case f.isNull() && exists && !f.Required:
		f.isOff = true
		f.isGiven = false // so that its parts are back if a page sets it again
	case inputs[setMark] == MarkUnset:
		f.keepsEmpty = f.yieldsToTheirs()
		f.isOff = !f.keepsEmpty && !f.Required
	// A switch that stands as it was drawn follows what someone else has done meanwhile.
	case inputs[setMark] == MarkSet:
		f.keepsEmpty = exists || !wasSet
	case isPosted:
		f.keepsEmpty = exists && !wasSet
	case !f.isGiven || isEdits:
		f.keepsEmpty = exists
	default:
		f.keepsEmpty = !f.isNull()
	}
}

// yieldsToTheirs asks before the author unsets what someone else has changed, and reports whether that stays.
func (f *Field) yieldsToTheirs() bool {
	was, isKnown := f.seen()
	if !isKnown || f.Current == nil || was.Current == f.currentDigest() {
		return false
	}
	return f.contest(f.currentDigest(), Conflict{
		Message: "You unset this, but someone else has changed it.", Theirs: f.describe(f.Current),
		MineLabel: "Unset it anyway", TheirsLabel: "Keep it",
	}) == TakeTheirs
}

// hidePartsIfOff keeps what was entered out of the way, for when the field is set again.
func (f *Field) hidePartsIfOff() {
	f.isOff = f.isOff && (f.Current != nil || slices.ContainsFunc(f.Fields, (*Field).IsTouched))
	for _, part := range f.Fields {
		part.Hidden = part.Hidden || f.isOff
	}
}

// isSwitched reports whether an Exact group, list or map is being set or unset as a whole.
func (f *Field) isSwitched() bool {
	return f.Exact && f.HasParts() && (f.entered() == nil) != (f.Current == nil)
}
