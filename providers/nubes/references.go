package nubes

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/rest"
)

// The kinds of object that a field can refer to.
const (
	refersInstance = "instance"
	refersRealm    = "realm"
)

// loadChoices reads what the pickers among these parameters offer.
func (pl *planner) loadChoices(ctx context.Context, params []param) error {
	for _, p := range params {
		var err error
		service := p.refersTo()
		switch {
		case service > 0 && pl.choices[service] == nil:
			pl.choices[service], err = pl.instanceChoices(ctx, service)
		case service == 0 && p.isRealm():
			err = pl.loadRealms(ctx, p)
		}
		if err := cmp.Or(err, pl.loadChoices(ctx, p.Members)); err != nil {
			return err
		}
	}
	return nil
}

// instanceChoices are the team's running instances of a service, those that are free first.
func (pl *planner) instanceChoices(ctx context.Context, service int) ([]form.Option, error) {
	rows, err := pl.api.instances(ctx, liveOf(service))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b listed) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Name.text()), strings.ToLower(b.Name.text())), cmp.Compare(a.UID, b.UID))
	})
	var taken map[string]bool
	if pl.service.ID == serviceShturval && !pl.shareVDCs {
		taken = pl.cache.sitesInUse()
	}
	free, used := []form.Option{}, []form.Option{}
	for _, row := range rows {
		option := form.Option{Value: row.UID, Label: row.Name.text()}
		switch {
		case !row.is(statusRunning) || !pl.request.Scope.Owns(row.identity()):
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
func (pl *planner) loadRealms(ctx context.Context, p param) error {
	clusters, err := pl.api.instances(ctx, liveOf(serviceShturval))
	if err != nil {
		return err
	}
	for _, row := range clusters {
		if !pl.request.Scope.Owns(row.identity()) {
			pl.foreignRealms = append(pl.foreignRealms, row.Name.text(), pl.cache.instance(row.UID).clusterName)
		}
	}
	if p.ValueList.items() != nil {
		return nil
	}
	realms, err := get[scalar](ctx, pl.api, "/resourceRealms/available?svcId="+strconv.Itoa(pl.service.ID), "results")
	pl.realms = realms.items()
	if err != nil {
		pl.note(fleet.Warning, "Nubes did not list its platforms, so the name has to be typed. %v", err)
	}
	return nil
}

func (pl *planner) describeReference(f *form.Field, p param) {
	if service := p.refersTo(); service > 0 {
		f.Type = form.Choice
		f.Refers = refersInstance
		f.Choices = pl.choices[service]
		f.Default = nil
		if p.kind() == kindArray {
			f.Type = form.List
			f.Item = &form.Field{Type: form.Choice, Choices: f.Choices}
			f.Choices = nil
		}
		hasFree := slices.ContainsFunc(pl.choices[service], func(o form.Option) bool { return o.Unavailable == "" })
		if f.Required && pl.op.Name != opModify && !hasFree {
			pl.note(fleet.Warning, "The team has no free, running instance of service %d to use for %s. "+
				"An operator can create one in Nubes and give it to the team.", service, p.Code)
		}
		return
	}
	isForeign := func(name string) bool {
		return name != "" && slices.ContainsFunc(pl.foreignRealms, func(other string) bool { return strings.EqualFold(name, other) })
	}
	f.Type = form.Text
	f.Refers = refersRealm
	if offered := slices.Concat(p.ValueList.items(), pl.realms); len(offered) > 0 {
		f.Type = form.Choice
		f.Choices = form.Options(slices.DeleteFunc(offered, isForeign)...)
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
func (pl *planner) checkTypedUIDs(ctx context.Context) error {
	typed := map[string]*form.Field{}
	pl.form.Walk(func(f *form.Field) bool {
		if f.Changed() && !f.HasParts() && f.Refers != refersInstance {
			for _, uid := range anyUUID.FindAllString(f.Text(), -1) {
				uid = strings.ToLower(uid)
				if !strings.Contains(jsonText(f.Current), uid) {
					typed[uid] = f
				}
			}
		}
		return f.Refers == "" || f.Parent() == nil
	})
	if len(typed) == 0 {
		return nil
	}
	rows, err := pl.api.instances(ctx, url.Values{})
	if err != nil {
		return err
	}
	for uid, f := range typed {
		row, err := pl.findInstance(ctx, rows, uid)
		switch {
		case rest.StatusOf(err) == http.StatusNotFound:
		case err != nil:
			f.Fail("Watchbill cannot tell whether this names another team's instance. %v", err)
		case !pl.request.Scope.Owns(row.identity()):
			f.Fail("This names an instance that the team may not use.")
		}
	}
	return nil
}

// findInstance asks for one that is not among the rows, since the list is not known to show every kind of instance.
func (pl *planner) findInstance(ctx context.Context, rows []listed, uid string) (listed, error) {
	if i := slices.IndexFunc(rows, func(row listed) bool { return row.UID == uid }); i >= 0 {
		return rows[i], nil
	}
	in, err := pl.api.instance(ctx, uid)
	return in.listed, err
}
