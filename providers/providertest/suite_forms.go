package providertest

import (
	"slices"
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
	c := s.Open(t)
	empty := 0
	for _, ask := range offered(c) {
		f := blankForm(t, c, ask)
		if f == nil || slices.Contains(s.ActsUntouched, ask.Name) {
			continue
		}
		edits := false
		f.Walk(func(field *form.Field) bool {
			edits = edits || field.Current != nil && !field.ReadOnly && !field.Hidden
			return !field.Hidden
		})
		if !edits {
			continue
		}
		echoed, _ := f.Data().(form.Values)
		untouched := map[string]form.Values{
			"with no values":    nil,
			"echoed to the API": echoed,
			"posted by a page":  c.Posted(f, nil),
		}
		for how, values := range untouched {
			ask.Values = values
			plan, err := c.TryPlan(ask)
			switch {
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
	asks := append(s.samples(c), offered(c)...)
	secrets := s.Secrets(c)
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
