package nubes

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
)

const nameField = "displayName"

// draft is one operation's form on its way to a plan.
type draft struct {
	*provider
	request providers.Request
	service service
	op      operationRef
	params  []param
	target  *instance // nil while it is yet to be registered
	form    *form.Field

	notes         []fleet.Consequence
	choices       map[int][]form.Option // by service
	realms        []string
	foreignRealms []string
	reenter       []string // the codes of secrets that a modify must be given again
}

func (p *provider) Form(ctx context.Context, request providers.Request, f *form.Field) (providers.Draft, error) {
	d := &draft{provider: p, request: request, form: f, choices: map[int][]form.Option{}}
	find := d.findOperation
	if request.Cluster == nil {
		find = d.findCreate
	}
	err := find(ctx)
	if err == nil {
		d.params, err = p.api.params(ctx, d.op)
	}
	if err == nil {
		err = d.loadChoices(ctx, d.params)
	}
	if err != nil {
		return providers.Draft{}, err
	}
	if d.op.Name == opCreate && d.service.ID == serviceShturval {
		d.note(fleet.Info, "%s", shturvalPrerequisites)
	}
	if d.op.Name == opModify {
		err = d.addPresentValues()
	} else {
		d.addFields()
	}
	return providers.Draft{Notes: d.notes, Plan: d.plan}, err
}

func (d *draft) findCreate(ctx context.Context) (err error) {
	i := slices.IndexFunc(d.services, func(id int) bool { return d.createAction(id) == d.request.Name })
	if i < 0 {
		return apperr.ErrNotFound
	}
	if !d.request.Scope.MayCreate(fleet.Place{}) {
		return apperr.Errorf(apperr.Forbidden, "The team may not create on this connection.")
	}
	if d.service, err = d.api.service(ctx, d.services[i]); err != nil {
		return err
	}
	var offered bool
	if d.op, offered = findOperation(d.service.Operations, opCreate); !offered {
		return apperr.Errorf(apperr.Conflict, "%s", noCreate)
	}
	return nil
}

func (d *draft) findOperation(ctx context.Context) error {
	in, err := d.liveInstance(ctx, d.request.Cluster.UID)
	if err != nil {
		return err
	}
	var offered bool
	d.target, d.service = &in, d.seen.service(in.Service.integer())
	switch d.op, offered = findOperation(in.Available, d.request.Name); {
	case offered:
		return nil
	case in.isBusy():
		return apperr.Errorf(apperr.Unavailable, "Nubes is running another operation on it, and does not offer this one until that ends.")
	}
	return apperr.Errorf(apperr.Conflict, "%s", notOffered(in.Status.text()))
}

func (p *provider) liveInstance(ctx context.Context, uid string) (instance, error) {
	in, err := p.api.instance(ctx, uid)
	if providers.StatusOf(err) == http.StatusNotFound || err == nil && in.isDeleted() {
		return in, apperr.Errorf(apperr.NotFound, "Nubes no longer has this instance.")
	}
	return in, err
}

func (d *draft) addFields() {
	for _, p := range inFormOrder(d.params) {
		d.form.Add(d.field(p, nil, true))
	}
	if d.target != nil || d.form.Get(nameField) != nil {
		return
	}
	name := form.Field{Name: nameField, Type: form.Text, Label: "Display name", Required: true, Ordinary: true, Max: form.Limit(200),
		Pattern: `^\P{Cc}*$`, PatternHelp: "Use one line of text.",
		Help: "Any language. It may stay taken after deletion."}
	own := fieldNamed(d.form, "clusterName")
	if own != nil && own.Required {
		name.Required, name.Inherited, own.Refresh = false, own.Data(), true
	}
	added := d.form.Add(name)
	// It reads best beside the name that it inherits, or else first.
	rest := d.form.Fields[:len(d.form.Fields)-1]
	d.form.Fields = slices.Insert(slices.Clone(rest), slices.Index(rest, own)+1, added)
}

// addPresentValues starts a modify from the instance's state, never from defaults.
func (d *draft) addPresentValues() error {
	state := d.target.State.Params
	if state == nil {
		return apperr.Errorf(apperr.Conflict, "Nubes does not report this instance's present settings. A change could reset them, so none is offered.")
	}
	var unreported []string
	for _, p := range inFormOrder(d.params) {
		description := d.field(p, state[p.Code], false)
		description.Current = p.typed(state[p.Code])
		f := d.form.Add(description)
		if state[p.Code] == nil && f.Required {
			unreported = append(unreported, f.Title())
		}
		f.Walk(requireIfPresent)
	}
	if unreported != nil {
		d.note(fleet.Warning, "Nubes does not report the present value of: %s. What is entered here replaces it.", strings.Join(unreported, ", "))
	}
	return nil
}

// requireIfPresent keeps a number, choice or switch from being cleared. Nubes has no way to say "none" for
// one, and may either keep or reset what a request leaves out.
func requireIfPresent(f *form.Field) bool {
	if f.Current != nil && (f.Type == form.Number || f.Type == form.Choice || f.Type == form.Boolean) {
		f.Required = true
	}
	return true
}

func (d *draft) note(severity fleet.Severity, format string, args ...any) {
	d.notes = append(d.notes, severity.Says(format, args...))
}
