package ack

import (
	"slices"

	"example.com/watchbill/internal/model/form"
)

// spec is one entry of the table of a pool's settings: a form field, and what ACK lets be done with it.
type spec struct {
	form.Field
	// parts are a group's, or those of each row of a list.
	parts []spec
	// createOnly settings cannot be modified, and editOnly ones cannot be given at creation.
	createOnly, editOnly bool
	// reach says how a value that names something in the account is vetted.
	reach reach
}

// reach is what a value can get at. ACK's API does not say whose a vSwitch or a snapshot is.
type reach int

const (
	// shared things are offered from the cluster's pools; another value needs approval.
	shared reach = iota + 1
	// guarded things open up data, so another value must also be the team's by its rules.
	guarded
)

func field(kind form.Type, name, label, help string) spec {
	return spec{Field: form.Field{Name: name, Type: kind, Label: label, Help: help}}
}

func text(name, label, help string) spec    { return field(form.Text, name, label, help) }
func boolean(name, label, help string) spec { return field(form.Boolean, name, label, help) }
func decimal(name, label, help string) spec { return field(form.Number, name, label, help).atLeast(0) }

func integer(name, label, help string) spec {
	s := decimal(name, label, help)
	s.Integer = true
	return s
}

// options reads pairs of a value and its label.
func options(pairs ...string) (list []form.Option) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, form.Option{Value: pair[0], Label: pair[1]})
	}
	return list
}

func choice(name, label, help string, pairs ...string) spec {
	s := field(form.Choice, name, label, help)
	s.Choices = options(pairs...)
	return s
}

func script(name, label, help string) spec {
	s := text(name, label, help+" Give the script itself; Watchbill encodes it.")
	s.Multiline = true
	s.Sensitive = true
	return s
}

func collection(kind form.Type, item form.Field, name, label, help string) spec {
	s := field(kind, name, label, help)
	s.Item = &item
	return s
}

func texts(name, label, help string, suggestions ...string) spec {
	return collection(form.List, form.Field{Type: form.Text, Choices: form.Options(suggestions...)}, name, label, help)
}

func textMap(name, label, help string) spec {
	return collection(form.Map, form.Field{Type: form.Text}, name, label, help)
}

func group(name, label string, parts ...[]spec) spec {
	s := field(form.Group, name, label, "")
	s.parts = slices.Concat(parts...)
	return s
}

func rows(name, label, help string, parts ...[]spec) spec {
	s := field(form.List, name, label, help)
	s.parts = slices.Concat(parts...)
	return s
}

// shown lists fields that are always in view.
func shown(specs ...spec) []spec { return specs }

// folded lists fields that wait under a heading until they are wanted.
func folded(heading string, specs ...spec) []spec {
	for i := range specs {
		specs[i].Advanced = true
		specs[i].Section = heading
	}
	return specs
}

// onlyWhen adds a condition to each of the fields.
func onlyWhen(condition form.Condition, specs []spec) []spec {
	for i := range specs {
		specs[i] = specs[i].when(condition)
	}
	return specs
}

func (s spec) when(condition form.Condition) spec {
	if s.When != nil {
		condition = form.All(s.When, condition)
	}
	s.When = condition
	return s
}

// whenOrOn is for a setting that ACK refuses, rather than ignores, outside the condition:
// while it is on upstream it stays in view, so that it can be switched off.
func (s spec) whenOrOn(condition form.Condition) spec {
	name := s.Name
	return s.when(form.Any(condition, func(parent *form.Field) bool {
		current := parent.Get(name).Current
		return current != nil && current != false && current != 0.0
	}))
}

func (s spec) atLeast(least int) spec        { s.Min = form.Limit(least); return s }
func (s spec) atMost(most int) spec          { s.Max = form.Limit(most); return s }
func (s spec) between(least, most int) spec  { return s.atLeast(least).atMost(most) }
func (s spec) in(unit string) spec           { s.Unit = unit; return s }
func (s spec) keyedBy(part string) spec      { s.Key = part; return s }
func (s spec) matchedBy(part string) spec    { s.MatchBy = part; return s }
func (s spec) required() spec                { s.Required = true; return s }
func (s spec) ordinary() spec                { s.Ordinary = true; return s }
func (s spec) sensitive() spec               { s.Sensitive = true; return s }
func (s spec) fixed() spec                   { s.createOnly = true; return s }
func (s spec) laterOnly() spec               { s.editOnly = true; return s }
func (s spec) names(reach reach) spec        { s.reach = reach; return s }
func (s spec) suggest(values ...string) spec { s.Choices = form.Options(values...); return s }

// prefill is Watchbill's starting value, which is sent.
func (s spec) prefill(value any) spec { s.Default = value; return s }

// orElse is what ACK uses while the setting is unset.
func (s spec) orElse(value any) spec { s.Inherited = value; return s }

func (s spec) matching(pattern, help string) spec {
	s.Pattern = pattern
	s.PatternHelp = help
	return s
}

// walk visits the settings with their dotted paths, in which [] stands for each row of a list.
func walk(prefix string, specs []spec, visit func(path string, s spec)) {
	for _, s := range specs {
		path := prefix + s.Name
		visit(path, s)
		if s.Type == form.List {
			path += "[]"
		}
		walk(path+".", s.parts, visit)
	}
}
