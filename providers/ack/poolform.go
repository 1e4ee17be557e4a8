package ack

import (
	"context"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
)

// poolForm is the form that creates or edits a pool, with what its table and rules need to know.
type poolForm struct {
	*target
	form     *form.Field
	cluster  clusterDetail
	pools    []pool
	policies []policy
	// addons is nil if they could not be listed, which leaves that check to ACK.
	addons []string
}

func (pf *poolForm) creating() bool { return pf.pool.document == nil }

func (p *provider) poolForm(ctx context.Context, t *target, f *form.Field) (_ providers.Draft, err error) {
	pf := &poolForm{target: t, form: f}
	if pf.cluster, err = p.api.cluster(ctx, t.clusterID); err != nil {
		return providers.Draft{}, err
	}
	if pf.pools, err = p.api.pools(ctx, t.clusterID); err != nil {
		return providers.Draft{}, err
	}
	// Both calls may be missing from the RAM policy, or from the cluster's edition.
	if pf.addons, err = p.api.addons(ctx, t.clusterID); isTransient(err) {
		return providers.Draft{}, err
	}
	if pf.policies, err = p.api.policies(ctx, t.clusterID); isTransient(err) {
		return providers.Draft{}, err
	}
	pf.build()
	if pf.creating() {
		return providers.Draft{Plan: pf.planCreate}, nil
	}
	return providers.Draft{Plan: pf.planEdit}, nil
}

// currentValues are the pool's settings as the form starts from them. What is left over from
// a mode that is off is dropped, so that switching it on never revives a stale 0.
func (pf *poolForm) currentValues() document {
	current := document(formValues("", poolFields, pf.pool.document, false))
	if pf.creating() {
		return current
	}
	if pf.pool.autoscaled() {
		current.set(pathSize, nil)
	} else {
		current["auto_scaling"] = map[string]any{"enable": false}
	}
	if !pf.pool.flag(pathManaged) {
		current["management"] = map[string]any{"enable": false}
	}
	current.set(pathType, pf.pool.kind())
	return current
}

func (pf *poolForm) build() {
	current := pf.currentValues()
	for _, s := range poolFields {
		description, offered := pf.describe(s.Name, s, current[s.Name], false)
		switch {
		case !offered || s.Name == "auto_mode" && !pf.cluster.AutoMode.Enable && pf.creating():
		case s.Name == "management" && !pf.creating() && !pf.pool.flag(pathManaged):
			// Defaults apply only where nothing exists yet, so the group gets its Current after it is bound.
			description.Fields[0].Current = false
			pf.form.Add(description).Current = current[s.Name]
		default:
			description.Current = current[s.Name]
			pf.form.Add(description)
		}
	}
	if !pf.creating() {
		shown := map[string]any{}
		for _, field := range pf.form.Fields {
			if field.Current != nil {
				shown[field.Name] = field.Current
			}
		}
		pf.form.Current = shown
	}
	pf.form.Check = func(*form.Field) { pf.check() }
}

// describe turns an entry of the table into a field for this pool, unless it has no place in the form.
func (pf *poolForm) describe(path string, s spec, current any, inRow bool) (field form.Field, offered bool) {
	field = s.Field
	switch {
	case pf.creating() && s.editOnly:
		return field, false
	case !pf.creating() && s.createOnly:
		// Of what cannot be modified, single values are shown, and auto mode because it hides so much.
		if current == nil || len(s.parts) > 0 && (path != "auto_mode" || !pf.pool.flag(pathAutoMode)) {
			return field, false
		}
		field.ReadOnly = true
	}
	if !pf.creating() && !inRow {
		field.Required = field.Required && current != nil
		if !strings.HasPrefix(path, "management.") || pf.pool.flag(pathManaged) || path == pathManaged {
			field.Default = nil
		}
	}
	if current != nil || field.Default != nil {
		// ACK's default is worth showing only beside a blank. A switch that has a position becomes a checkbox.
		field.Inherited = nil
		field.Required = field.Required || field.Type == form.Boolean
	}
	pf.offer(path, s, &field)

	var parts []*form.Field
	object, _ := current.(map[string]any)
	for _, part := range s.parts {
		separator := map[form.Type]string{form.Group: ".", form.List: "[]."}[s.Type]
		if described, ok := pf.describe(path+separator+part.Name, part, object[part.Name], inRow || s.Type == form.List); ok {
			parts = append(parts, &described)
		}
	}
	if s.Type == form.Group {
		field.Fields = parts
	} else if parts != nil {
		field.Item = &form.Field{Type: form.Group, Fields: parts}
	}
	return field, path != pathPolicy || len(field.Choices) > 0 || current != nil
}

// offer adds the choices that depend on the cluster.
func (pf *poolForm) offer(path string, s spec, field *form.Field) {
	switch {
	case s.reach != 0:
		suggestions := form.Options(pf.inUse(path)...)
		if field.Type == form.List {
			field.Item = &form.Field{Type: form.Text, Choices: suggestions}
		} else {
			field.Choices = suggestions
		}
		if s.reach == guarded {
			field.Refers = "cloud resource"
		}
	case path == pathPolicy && strings.HasPrefix(pf.cluster.Spec, "ack.pro."):
		field.Choices = options(policyWithoutReboots, "Built in: restart services", policyWithReboots, "Built in: restart services, then reboot")
		for _, each := range pf.policies {
			if !strings.HasPrefix(each.ID, policyWithReboots) && (each.PoolType == "" || each.PoolType == pf.pool.kind()) {
				field.Choices = append(field.Choices, form.Option{Value: each.ID, Label: each.Name, Help: each.summary()})
			}
		}
	}
	switch {
	case path == pathVSwitches && pf.creating():
		inUse := pf.inUse(path)
		field.Default = inUse[:min(len(inUse), 8)]
	case path == pathTypes && pf.creating():
		field.Default = []any{""} // An empty row, ready to be typed in.
	}
}

// inUse lists the values that the cluster and its pools already have for a setting.
func (pf *poolForm) inUse(path string) (values []string) {
	for _, each := range pf.pools {
		values = append(values, each.texts(path)...)
	}
	switch path {
	case pathVSwitches:
		if len(values) == 0 {
			values = slices.Clone(pf.cluster.VSwitches)
		}
	case sg + "security_group_ids":
		values = append(values, pf.cluster.SecurityGroup)
	case sg + "ram_role_name":
		values = append(values, pf.cluster.WorkerRole)
	case "nodepool_info.resource_group_id":
		values = append(values, pf.cluster.ResourceGroup)
	}
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}

// eachField visits the form's fields at a path: one, or with [] or a list of texts one for each row.
func eachField(f *form.Field, path string, visit func(*form.Field)) {
	listPath, rest, throughList := strings.Cut(path, "[].")
	field := fieldAt(f, listPath)
	switch {
	case field == nil:
	case throughList:
		for _, row := range field.Fields {
			eachField(row, rest, visit)
		}
	case field.Type == form.List:
		for _, row := range field.Fields {
			visit(row)
		}
	default:
		visit(field)
	}
}

// eachNewReference visits the values that name something which the cluster does not use yet.
func (pf *poolForm) eachNewReference(visit func(s spec, field *form.Field)) {
	walk("", poolFields, func(path string, s spec) {
		if s.reach == 0 {
			return
		}
		known := pf.inUse(path)
		eachField(pf.form, path, func(field *form.Field) {
			if field.IsSet() && field.Changed() && !slices.Contains(known, field.Text()) {
				visit(s, field)
			}
		})
	})
}

func (pf *poolForm) check() {
	pf.eachNewReference(func(s spec, field *form.Field) {
		if s.reach == guarded && !pf.Scope.Owns(fleet.Identity{UID: field.Text(), Name: field.Text()}) {
			field.Fail("This gives access to data, and Watchbill cannot tell that it is your team's. " +
				"An operator can add its name to what the team owns.")
		}
	})
	for _, path := range []string{"kubernetes_config.user_data", "kubernetes_config.pre_user_data"} {
		field := fieldAt(pf.form, path)
		if decoded, _ := decodeScript(field.Text()); field.Changed() && strings.HasPrefix(decoded, "#") {
			field.Fail("This is already in Base64. Give the script itself.")
		}
	}
	eachField(pf.form, "node_components[].config.custom_config", func(field *form.Field) {
		if _, isObject := field.Data().(map[string]any); field.IsSet() && !isObject {
			field.Fail("Give a JSON object.")
		}
	})
	pf.eachRule(changedValues(pf.form), func(r rule, field *form.Field) {
		if r.severity == "" {
			failVisibly(field, r.text)
		}
	})
}

// failVisibly puts an error on the field, on its blank row, or on the nearest group above it that is in view.
func failVisibly(field *form.Field, message string) {
	if field.Type == form.List && !field.IsSet() && len(field.Fields) > 0 {
		field = field.Fields[0]
	}
	for above := field; above.Parent() != nil; above = above.Parent() {
		if above.Hidden {
			field = above.Parent()
		}
	}
	field.Fail("%s", message)
}

// eachRule visits the rules that apply because of the changes, with the field that each is about.
func (pf *poolForm) eachRule(changes document, visit func(rule, *form.Field)) {
	after := pool{pf.pool.with(changes)}
	for _, r := range poolRules {
		try := func(field *form.Field, row document) {
			if v := (&view{poolForm: pf, after: after, changes: changes, row: row}); r.applies(v) && (v.touched || pf.creating()) {
				visit(r, field)
			}
		}
		if strings.Contains(r.path, "[].") {
			eachField(pf.form, r.path, func(field *form.Field) {
				if row, _ := field.Parent().Data().(map[string]any); field.Parent().Changed() {
					try(field, row)
				}
			})
		} else if field := fieldAt(pf.form, r.path); field != nil {
			try(field, nil)
		} else {
			try(pf.form, nil)
		}
	}
}
