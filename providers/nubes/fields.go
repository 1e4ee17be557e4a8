package nubes

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/watchbill/internal/model/form"
)

var (
	scriptCode = regexp.MustCompile(`(?i)(^|[^e])script|user_?data|cloud_?init`) // not "description"
	envCode    = regexp.MustCompile(`^env|Env`)
)

// field describes a parameter to the form engine. In a modify, state is the
// parameter's present value. Defaults are offered only where nothing exists yet.
func (pl *planner) field(p param, state any, defaults bool) form.Field {
	f := form.Field{
		Name:     p.Code,
		Label:    labelOf(pl.service.ID, p.Code, p),
		Help:     p.help(),
		Required: p.Required.isTrue(),
		When:     pl.dependsOn(p),
	}
	if defaults {
		f.Default = p.typed(p.preset())
	}
	switch k := p.kind(); {
	case k == kindGroup:
		f.Type = form.Group
		f.Optional = !f.Required
		f.Fields = pl.memberFields(p, state, defaults)
	case k == kindRows:
		pl.describeRows(&f, p, state, defaults)
	case p.isSecret() || isMask(jsonText(state)):
		pl.describeSecret(&f, p, state)
	case p.refersTo() > 0 || p.isRealm():
		pl.describeReference(&f, p)
	case k == kindAccessList:
		f.Type = form.List
		f.Multiline = true
		f.Item = &form.Field{Type: form.Text}
		f.Max = form.Limit(maxAddresses)
		f.Check = checkAccessList
		f.Help = "Addresses or networks, such as 203.0.113.0/24. An empty list admits everyone."
		// An empty list is a valid answer, but not one to assume where the present list is unknown.
		f.Unreported = !defaults && state == nil
		f.Required = f.Unreported
	default:
		describeValue(&f, p)
		// Free-form values are where a service takes scripts and environment variables.
		f.Multiline = f.Type == form.Text && (scriptCode.MatchString(p.Code) || strings.Contains(jsonText(state), "\n"))
		f.Sensitive = f.Multiline || f.Type == form.JSON || f.Type == form.Map || envCode.MatchString(p.Code)
	}
	if pl.service.ID == serviceShturval {
		pl.describeShturval(&f)
	}
	return f
}

func (pl *planner) memberFields(p param, state any, defaults bool) (fields []*form.Field) {
	present, _ := unpack(state).(map[string]any)
	for _, member := range inFormOrder(p.Members) {
		fields = append(fields, new(pl.field(member, present[member.Code], defaults)))
	}
	return fields
}

func (pl *planner) describeRows(f *form.Field, p param, state any, defaults bool) {
	var sample any
	if rows, _ := unpack(state).([]any); len(rows) > 0 {
		sample = rows[0]
	}
	// A row that is added starts from the defaults, also in a modify.
	f.Type = form.List
	f.Item = &form.Field{Type: form.Group, Fields: pl.memberFields(p, sample, true)}
	if i := slices.IndexFunc(p.Members, func(m param) bool { return m.Code == "groupName" || m.Code == "name" }); i >= 0 {
		f.Key = p.Members[i].Code
	}
	if defaults && f.Required && f.Default == nil {
		f.Default = []any{form.Values{}}
	}
}

func (pl *planner) describeSecret(f *form.Field, p param, state any) {
	f.Type = form.Secret
	f.Default = nil
	if k := p.kind(); k == kindText || k == kindUUID {
		describeText(f, p)
	} else {
		f.Check = func(f *form.Field) {
			if f.IsSet() && !json.Valid([]byte(f.Text())) {
				f.Fail("This must be of the type %s.", p.DataType.text())
			}
		}
	}
	if pl.op.Name != opModify || !f.Required && jsonText(state) == "" {
		return
	}
	// Left out, it could be reset; but an untouched form must still be valid.
	f.Required = false
	f.Help = strings.TrimSpace(f.Help + " Nubes does not reveal the present value, so enter it again with any change.")
	pl.reenter = append(pl.reenter, p.Code)
}

func describeValue(f *form.Field, p param) {
	var choices []form.Option
	for _, item := range p.ValueList.items() {
		label := item
		if p.kind() == kindBoolean {
			label = (&form.Field{Type: form.Boolean}).Describe(p.typed(item))
		}
		choices = append(choices, form.Option{Value: p.typed(item), Label: label})
	}
	switch k := p.kind(); {
	case k == kindJSON:
		f.Type = form.JSON
	case k == kindMap || k == kindArray:
		f.Type = form.List
		f.Item = &form.Field{Type: form.Text}
		if k == kindMap {
			f.Type = form.Map
		} else if choices != nil {
			f.Item = &form.Field{Type: form.Choice, Choices: choices}
		}
		f.Required = f.Required && k == kindArray && p.preset() != "[]"
	case k == kindBoolean && len(choices) != 1:
		f.Type = form.Boolean
	case choices != nil:
		f.Type = form.Choice
		f.Choices = choices
	case k == kindInteger:
		f.Type = form.Number
		f.Integer = true
		f.Min = limit(p.Min)
		f.Max = limit(p.Max)
		floors := map[string]float64{"integer>0": 1, "integer>=0": 0}
		if floor, ok := floors[strings.ReplaceAll(p.DataType.text(), " ", "")]; ok && (f.Min == nil || *f.Min < floor) {
			f.Min = &floor
		}
	default:
		f.Type = form.Text
		describeText(f, p)
	}
}

func describeText(f *form.Field, p param) {
	f.Min = limit(p.MinLength)
	f.Max = limit(p.MaxLength)
	f.Pattern = p.Regex.text()
	if p.kind() == kindUUID && f.Pattern == "" {
		f.Pattern = "^" + uuidSyntax + "$"
		f.PatternHelp = "Enter a UUID."
	}
}

func limit(s scalar) *float64 {
	if n, ok := s.number(); ok {
		return &n
	}
	return nil
}

// dependsOn shows a field once any of the fields that it depends on is set, and
// not to "no". One that is not in this form holds nothing back.
func (pl *planner) dependsOn(p param) form.Condition {
	codes := p.DependsOn.items()
	if codes == nil {
		return nil
	}
	return func(group *form.Field) bool {
		return slices.ContainsFunc(codes, func(code string) bool {
			other := cmp.Or(group.Get(code), fieldNamed(pl.form, code))
			return other == nil || !other.Hidden && other.IsSet() && other.Data() != false
		})
	}
}

// fieldNamed finds the first field with that name at any depth, or nil.
func fieldNamed(f *form.Field, name string) (found *form.Field) {
	f.Walk(func(field *form.Field) bool {
		if found == nil && field.Name == name {
			found = field
		}
		return found == nil
	})
	return found
}

// inFormOrder puts references first, since they say where the rest goes, and a vDC before what is in it.
func inFormOrder(params []param) []param {
	rank := func(p param) int {
		if service := p.refersTo(); service == serviceVDC {
			return 0
		} else if service > 0 {
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(params), func(a, b param) int { return cmp.Compare(rank(a), rank(b)) })
}

func labelOf(service int, code string, p param) string {
	if service == serviceShturval && shturvalHints[code].label != "" {
		return shturvalHints[code].label
	}
	return cmp.Or(p.Label.text(), addressLabels[code], words(code))
}

// words turns a code such as "backupKeepDays" or "create_user" into a label.
func words(code string) string {
	runes := []rune(strings.NewReplacer("_", " ", "-", " ").Replace(code))
	var label []rune
	for i, r := range runes {
		startsWord := i > 0 && unicode.IsUpper(r) && unicode.IsLower(runes[i-1])
		if startsWord {
			label = append(label, ' ')
		}
		if i == 0 {
			r = unicode.ToUpper(r)
		} else if startsWord && i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
			r = unicode.ToLower(r)
		}
		label = append(label, r)
	}
	return string(label)
}

// wireValue is what a field sends, or nil for nothing. With masked, secrets are form.Mask.
func wireValue(p param, f *form.Field, masked bool) any {
	value := f.Data()
	switch k := p.kind(); {
	case f.Hidden && value == nil && p.Required.isTrue():
		return p.typed(p.preset())
	case f.Hidden:
	case f.Type == form.Group && (value != nil || !f.Optional):
		return wireMembers(p, f, masked)
	case k == kindRows && (value != nil || f.Current != nil):
		rows := []any{}
		for _, row := range f.Fields {
			if row.IsSet() {
				rows = append(rows, wireMembers(p, row, masked))
			}
		}
		return rows
	case f.Type == form.Secret && value != nil && masked:
		return form.Mask
	case f.Type == form.Secret && value != nil && k != kindText && k != kindUUID:
		return json.RawMessage(f.Text())
	case f.Type == form.Secret:
		return value
	case value != nil, k != kindAccessList && !p.Required.isTrue() && f.Current == nil:
	case f.Type == form.List:
		return []any{}
	case f.Type == form.Map:
		return form.Values{}
	}
	return lowerUUIDs(value)
}

func wireMembers(p param, group *form.Field, masked bool) any {
	object, _ := lowerUUIDs(group.Data()).(form.Values)
	if object == nil {
		object = form.Values{}
	}
	for _, member := range p.Members {
		if value := wireValue(member, part(group, member.Code), masked); value != nil {
			object[member.Code] = value
		}
	}
	return object
}

// part is a group's field by its code, which Get would take for a path.
func part(group *form.Field, code string) *form.Field {
	return group.Fields[slices.IndexFunc(group.Fields, func(f *form.Field) bool { return f.Name == code })]
}
