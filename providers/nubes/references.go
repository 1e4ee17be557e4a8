package nubes

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
)

// The kinds of object that a field can refer to.
const (
	refersInstance = "instance"
	refersRealm    = "realm"
)

// loadChoices reads what the pickers among these parameters offer.
func (d *draft) loadChoices(ctx context.Context, params []param) error {
	for _, p := range params {
		var err error
		switch service := p.refersTo(); {
		case service > 0 && d.choices[service] == nil:
			d.choices[service], err = d.instanceChoices(ctx, service)
		case service == 0 && p.isRealm():
			err = d.loadRealms(ctx, p)
		}
		if err := cmp.Or(err, d.loadChoices(ctx, p.Members)); err != nil {
			return err
		}
	}
	return nil
}

// instanceChoices are the team's running instances of a service, those that are free first.
func (d *draft) instanceChoices(ctx context.Context, service int) ([]form.Option, error) {
	rows, err := d.api.instances(ctx, liveOf(service))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b listed) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Name.text()), strings.ToLower(b.Name.text())), cmp.Compare(a.UID, b.UID))
	})
	var taken map[string]bool
	if d.service.ID == serviceShturval && !d.shareVDCs {
		taken = d.seen.sitesInUse()
	}
	free, used := []form.Option{}, []form.Option{}
	for _, row := range rows {
		option := form.Option{Value: row.UID, Label: row.Name.text()}
		switch {
		case !row.is(statusRunning) || !d.request.Scope.Owns(row.identity()):
		case !taken[row.UID]:
			free = append(free, option)
		default:
			option.Help = "A cluster already uses it."
			if service == serviceVDC {
				option.Unavailable = "It already holds a cluster, and Nubes allows one in each vDC."
			}
			used = append(used, option)
		}
	}
	return append(free, used...), nil
}

// loadRealms reads the platforms on offer. A Shturval cluster can be one, so
// those named like another team's cluster are ruled out.
func (d *draft) loadRealms(ctx context.Context, p param) error {
	clusters, err := d.api.instances(ctx, liveOf(serviceShturval))
	if err != nil {
		return err
	}
	for _, row := range clusters {
		if !d.request.Scope.Owns(row.identity()) {
			d.foreignRealms = append(d.foreignRealms, row.Name.text(), d.seen.recall(row.UID).clusterName)
		}
	}
	if p.ValueList.items() != nil {
		return nil
	}
	realms, err := get[scalar](ctx, d.api, "/resourceRealms/available?svcId="+strconv.Itoa(d.service.ID), "results")
	if d.realms = realms.items(); err != nil {
		d.note(fleet.Warning, "Nubes did not list its platforms, so the name has to be typed. %v", err)
	}
	return nil
}

func (d *draft) describeReference(f *form.Field, p param) {
	if service := p.refersTo(); service > 0 {
		f.Type, f.Refers, f.Choices, f.Default = form.Choice, refersInstance, d.choices[service], nil
		if p.kind() == kindArray {
			f.Type, f.Item, f.Choices = form.List, &form.Field{Type: form.Choice, Choices: f.Choices}, nil
		}
		if f.Required && d.op.Name != opModify && !slices.ContainsFunc(d.choices[service], func(o form.Option) bool { return o.Unavailable == "" }) {
			d.note(fleet.Warning, "The team has no free, running instance of service %d to use for %s. An operator can create one in Nubes and give it to the team.", service, p.Code)
		}
		return
	}
	isForeign := func(name string) bool {
		return name != "" && slices.ContainsFunc(d.foreignRealms, func(other string) bool { return strings.EqualFold(name, other) })
	}
	f.Type, f.Refers = form.Text, refersRealm
	if offered := slices.Concat(p.ValueList.items(), d.realms); len(offered) > 0 {
		f.Type, f.Choices = form.Choice, form.Options(slices.DeleteFunc(offered, isForeign)...)
	}
	if isForeign(form.Format(f.Default)) {
		f.Default = nil
	}
	f.Check = func(f *form.Field) {
		if f.Changed() && isForeign(f.Text()) {
			f.Fail("The team may not use this platform.")
		}
	}
}

// checkTypedUIDs refuses another team's instance wherever its uid was typed,
// since the metadata does not mark every reference.
func (d *draft) checkTypedUIDs(ctx context.Context) error {
	typed := map[string]*form.Field{}
	d.form.Walk(func(f *form.Field) bool {
		if f.Changed() && !f.HasParts() && f.Type != form.Choice {
			for _, uid := range anyUUID.FindAllString(f.Text(), -1) {
				if uid = strings.ToLower(uid); !strings.Contains(jsonText(f.Current), uid) {
					typed[uid] = f
				}
			}
		}
		return f.Refers == "" || f.Parent() == nil
	})
	if len(typed) == 0 {
		return nil
	}
	rows, err := d.api.instances(ctx, url.Values{})
	for _, row := range rows {
		if f := typed[row.UID]; f != nil && !d.request.Scope.Owns(row.identity()) {
			f.Fail("This names an instance that the team may not use.")
		}
	}
	return err
}
