package providertest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
)

// targets are the connection (nil) and each of Team's clusters.
func targets(c *Conn) []*fleet.Detail {
	return append([]*fleet.Detail{nil}, slices.DeleteFunc(c.Clusters(), func(d *fleet.Detail) bool { return d.Team != Team })...)
}

func keyOf(cluster *fleet.Detail) string {
	if cluster == nil {
		return ""
	}
	return cluster.Key
}

// offered lists every action that Team can take now, those of members once a cluster.
func offered(c *Conn) (asks []Ask) {
	for _, cluster := range targets(c) {
		ofMembers := map[string]bool{}
		for _, action := range c.Provider.Actions(cluster) {
			if action.Unavailable != "" || action.OperatorsOnly || action.Member != "" && ofMembers[action.Name] {
				continue
			}
			ofMembers[action.Name] = action.Member != ""
			asks = append(asks, Ask{Name: action.Name, Cluster: keyOf(cluster), Group: action.Group, Member: action.Member})
		}
	}
	return asks
}

type panelAsk struct {
	Ask
	secret bool
}

// panels lists every panel that Team can open now.
func panels(c *Conn) (asks []panelAsk) {
	paneler, ok := c.Provider.(providers.Paneler)
	if !ok {
		return nil
	}
	for _, cluster := range targets(c) {
		for _, ref := range paneler.Panels(cluster) {
			if ref.Unavailable == "" {
				asks = append(asks, panelAsk{Ask{Name: ref.Name, Cluster: keyOf(cluster), Group: ref.Group, Member: ref.Member}, ref.Secret})
			}
		}
	}
	return asks
}

// blankForm returns nil where the provider declines with a reason, as it may for a target that has just moved.
func blankForm(t *testing.T, c *Conn, ask Ask) *form.Field {
	t.Helper()
	f, _, err := c.TryForm(ask)
	if code := apperr.CodeOf(err); code == apperr.Internal || code == apperr.Unavailable {
		t.Errorf("the form of %s: %v", ask, err)
	}
	return f
}

func (s Suite) untouchedFormIsAnEmptyPlan(t *testing.T) {
	c, empty := s.Open(t), 0
	for _, ask := range offered(c) {
		f, edits := blankForm(t, c, ask), false
		if f == nil || slices.Contains(s.ActsUntouched, ask.Name) {
			continue
		}
		f.Walk(func(field *form.Field) bool {
			edits = edits || field.Current != nil && !field.ReadOnly && !field.Hidden
			return !field.Hidden
		})
		if !edits {
			continue
		}
		echoed, _ := f.Data().(form.Values)
		for how, values := range map[string]form.Values{"with no values": nil, "echoed to the API": echoed, "posted by a page": c.Posted(f, nil)} {
			ask.Values = values
			switch plan, err := c.TryPlan(ask); {
			case err == nil && plan.IsEmpty():
				empty++
			case err == nil:
				t.Errorf("%s, %s, changes %+v in %d steps", ask, how, plan.Changes, len(plan.Steps))
			case len(f.Problems()) == 0 && apperr.CodeOf(err) != apperr.Conflict:
				t.Errorf("%s, %s: %v %v", ask, how, err, Problems(err))
			}
		}
	}
	if empty == 0 {
		t.Error("no action has a form that starts from present values")
	}
}

func (s Suite) lookingWritesAndRevealsNothing(t *testing.T) {
	c := s.Open(t)
	asks, secrets := append(s.samples(c), offered(c)...), s.Secrets(c)
	if len(secrets) == 0 {
		t.Error("Secrets lists nothing, not even the connection's credential")
	}
	before := len(c.Writes())
	for _, ask := range asks {
		if f := blankForm(t, c, ask); f != nil && ask.Values == nil {
			CheckSecretsAbsent(t, "the form of "+ask.String(), providers.JSON(f), secrets)
		}
		if plan, err := c.TryPlan(ask); err == nil {
			CheckSecretsAbsent(t, "the plan of "+ask.String(), providers.JSON(plan.visible()), slices.Concat(secrets, TypedSecrets(plan.Form)))
		}
	}
	for _, ask := range panels(c) {
		panel, err := c.TryPanel(ask.Ask)
		if code := apperr.CodeOf(err); code == apperr.Internal || code == apperr.Unavailable {
			t.Errorf("the panel %s: %v", ask, err)
		}
		if !ask.secret {
			CheckSecretsAbsent(t, "the panel "+ask.String(), providers.JSON(panel), secrets)
		}
	}
	if writes := c.Writes()[before:]; len(writes) > 0 {
		t.Errorf("forms, plans and panels wrote upstream: %v", writes)
	}
	CheckSecretsAbsent(t, "the mirror", c.Sink.Dump(), secrets)
	CheckSecretsAbsent(t, "the endpoint", c.Provider.Endpoint(), secrets)
}

func (s Suite) samples(c *Conn) []Ask {
	if s.Samples == nil {
		return nil
	}
	return s.Samples(c)
}

var rowNumber = regexp.MustCompile(`/\d+(/|$)`)

func (s Suite) referencesStayWithinTheTeam(t *testing.T) {
	c := s.Open(t)
	asks := s.samples(c)
	for _, change := range s.Changes {
		asks = append(asks, change.Ask(c))
	}
	// Each reference field, by action and path, with why it has not been seen to refuse yet.
	untried := map[string]string{}
	for _, ask := range append(asks, offered(c)...) {
		f := blankForm(t, c, ask)
		if f == nil {
			continue
		}
		for _, ref := range references(f, "", false) {
			name := ask.Name + " " + rowNumber.ReplaceAllString(ref.path, "/*$1")
			if why, seen := untried[name]; slices.Contains(s.Shared, ref.field.Refers) || seen && why == "" {
				continue
			}
			untried[name] = "it is always hidden"
			if !ref.hidden {
				untried[name] = s.tryForeign(t, c, ask, f, ref)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(untried)) {
		if untried[name] != "" {
			t.Errorf("%s was not seen to refuse another team's id, as %s; add a valid ask that shows it to Samples", name, untried[name])
		}
	}
	t.Logf("tried %v", slices.Sorted(maps.Keys(untried)))
}

type reference struct {
	field  *form.Field
	path   string
	hidden bool
}

// references finds the fields that name an object, also in the rows that an empty list could have.
func references(f *form.Field, path string, hidden bool) (found []reference) {
	if f.ReadOnly {
		return nil
	}
	hidden = hidden || f.Hidden
	switch {
	case f.Refers != "" && f.Type == form.List:
		return []reference{{f, path + "/0", hidden}}
	case f.Refers != "":
		return []reference{{f, path, hidden}}
	case f.Type == form.List && len(f.Fields) == 0 && f.Item != nil:
		return references(f.Item, path+"/0", hidden)
	}
	for _, part := range f.Fields {
		found = append(found, references(part, path+"/"+escapeName.Replace(part.Name), hidden)...)
	}
	return found
}

// tryForeign returns why the try proved nothing, if it did not.
func (s Suite) tryForeign(t *testing.T, c *Conn, ask Ask, f *form.Field, ref reference) string {
	var foreign []any
	if s.Foreign != nil {
		foreign = s.Foreign(c, ref.field.Refers)
	}
	if len(foreign) == 0 {
		t.Errorf("%s: %s refers to %q, for which Foreign gives no value and which Shared does not list", ask, ref.path, ref.field.Refers)
	}
	choices := ref.field.Choices
	if ref.field.Item != nil {
		choices = slices.Concat(choices, ref.field.Item.Choices)
	}
	for _, value := range foreign {
		if slices.ContainsFunc(choices, func(o form.Option) bool { return form.Equal(o.Value, value) }) {
			t.Errorf("%s: %s offers %v, which is another team's", ask, ref.path, value)
		}
		ask.Values = Edited(f, ref.path, value)
		_, err := c.TryPlan(ask)
		problems := Problems(err)
		switch code := apperr.CodeOf(err); {
		case err == nil:
			t.Errorf("%s: %s accepts %v, which is another team's", ask, ref.path, value)
		case code == apperr.Internal || code == apperr.Unavailable || code == apperr.Conflict:
			return fmt.Sprintf("planning failed with %q", err)
		case len(problems) > 0 && problems[ref.path] == "" && problems[strings.TrimSuffix(ref.path, "/0")] == "":
			return fmt.Sprintf("other problems came first: %v", problems)
		}
	}
	return ""
}

var (
	escapeName   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeName = strings.NewReplacer("~1", "/", "~0", "~")
)

// Edited gives the API's values that fill the form as it stands, but with value at the field's path.
func Edited(f *form.Field, path string, value any) form.Values {
	values, _ := with(f.Edits(), f, strings.Split(path, "/")[1:], value).(form.Values)
	return values
}

// with returns the values of the field f, with value put at the path below it.
func with(values any, f *form.Field, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	part := f.Get(path[0])
	if f != nil && f.Type == form.List {
		i, _ := strconv.Atoi(path[0])
		rows, given := values.([]any)
		if !given {
			rows, _ = f.Data().([]any)
		}
		rows = append(slices.Clone(rows), make([]any, max(0, i+1-len(rows)))...)
		if part == nil {
			part = f.Item
		}
		rows[i] = with(rows[i], part, path[1:], value)
		return rows
	}
	object, name := form.Values{}, unescapeName.Replace(path[0])
	if given, ok := values.(form.Values); ok {
		maps.Copy(object, given)
	}
	if _, isByItem := object[name+form.ItemsSuffix]; isByItem {
		delete(object, name+form.ItemsSuffix)
		object[name] = part.Data()
	}
	object[name] = with(object[name], part, path[1:], value)
	return object
}
