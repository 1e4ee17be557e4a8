package form

import (
	"cmp"
	"strconv"
)

// isControlling reports whether a page rebuilds the form when the field changes, as later fields may depend on it.
func (f *Field) isControlling() bool {
	isPicked := f.Type == Choice || f.Type == Boolean || f.Type == List && f.item().Type == Choice
	return isPicked || f.Refresh
}

// isAsShown reports whether a controlling field was posted as the page drew it.
func (f *Field) isAsShown(was seenField) bool {
	return was.Shown == strconv.FormatUint(postedDigest("", f.given), 36)
}

// keepShownChoice lets a default choice follow the author's own earlier choices, and nothing else: if what is on
// offer has changed upstream, the choice that the page showed stands.
func (f *Field) keepShownChoice() {
	was, isKnown := f.seen()
	root := f.root()
	switch {
	case !isKnown:
	case f.isGiven:
		root.hasNewChoice = root.hasNewChoice || f.isControlling() && !f.isAsShown(was)
	case was.Default != "" && f.Type == Choice && f.Current == nil && !root.hasNewChoice:
		f.given, f.isGiven = was.Default, true
	}
}

// InputLabel is the label of the choice in the field's control, also if that is no longer offered.
func (f *Field) InputLabel() string {
	if option := f.option(f.Input()); option != nil {
		return cmp.Or(option.Label, f.Input())
	}
	if was, _ := f.seen(); was.Label != "" && f.isAsShown(was) {
		return shorten(was.Label)
	}
	return f.Input()
}

// explainLostChoice words the error of a choice that a page offered earlier.
func (f *Field) explainLostChoice() {
	if _, wasShown := f.seen(); wasShown && f.Type == Choice && f.typed != "" {
		f.Error = strconv.Quote(f.InputLabel()) + " is not one of the choices now. Choose another."
	}
}
