package kbcloud

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"example.com/watchbill/internal/model/form"
)

const (
	componentsLabel = "Components"
	templatesLabel  = "Instance templates"
	templateLabel   = "apps.kubeblocks.io/instance-template"
)

func classField(classes []class) form.Field {
	choices := mapped(classes, func(c class) form.Option {
		return form.Option{Value: c.Code, Label: c.title()}
	})
	return form.Field{Name: "classCode", Label: "Class", Type: form.Choice, Ordinary: true, Choices: choices}
}

func classCodes(classes []class) []string {
	return mapped(classes, func(c class) string { return c.Code })
}

// storageField offers the environment's storage classes for a component's volumes, which are in the form by the time it is checked.
func (b *databaseForm) storageField(component *form.Field, like string) form.Field {
	return form.Field{
		Name: "storageClass", Label: "Storage class", Type: form.Choice, Ordinary: true,
		Default: ifOffered(mapped(b.storage, func(s storageClass) string { return s.Name }), like),
		Choices: mapped(b.storage, func(s storageClass) form.Option {
			help := when(!s.AllowVolumeExpansion, "Its volumes cannot grow later.")
			return form.Option{Value: s.Name, Label: cmp.Or(s.DisplayName, s.Name), Help: help}
		}),
		Check: func(f *form.Field) {
			name := cmp.Or(f.Text(), when(f.Parent() == component, b.env.DefaultStorageClass))
			s, _ := find(b.storage, func(s storageClass) bool { return s.Name == name })
			for _, v := range cmp.Or(component.Get("volumes"), &form.Field{}).Fields {
				if v.IsSet() && v.Float() < s.MinSizeGi {
					f.Fail("This storage class needs volumes of at least %s.", gib(s.MinSizeGi))
				}
			}
		},
	}
}

// addComponent adds one component's fields and returns the component as they describe it.
func (b *databaseForm) addComponent(components *form.Field, mc modeComponent) component {
	e := b.editor
	like, _ := (&state{database: b.like}).findComponent(mc.Type)
	l, classes := e.limits(b.database, mc.Type), e.classes(b.database, mc.Type)
	b.classes[mc.Type] = classes
	group := components.Add(form.Field{Name: mc.Type, Label: b.engine.componentTitle(mc.Type), Type: form.Group})
	c := component{Type: mc.Type}

	field := classField(classes)
	field.Required = true
	field.Default = suggest(field.Choices, like.ClassCode)
	c.ClassCode = effective(group.Add(field))
	if l.Shards != nil {
		field = l.Shards.number("compNum", "Shards")
		field.Default = cmp.Or(like.Shards, l.Shards.suggestion(1))
		c.Shards = count(group.Add(field))
	}
	if mc.Templates == nil || len(mc.Templates.Names) == 0 {
		field = l.Replicas.number("replicas", replicasLabel(l.Shards != nil))
		field.Default = cmp.Or(like.Replicas, l.Replicas.suggestion(1))
		c.Replicas = count(group.Add(field))
	}
	if len(l.Volumes) > 0 {
		field = b.storageField(group, like.StorageClass)
		field.Inherited = optional(b.env.DefaultStorageClass)
		c.StorageClass = group.Add(field).Text()
		volumes := group.Add(form.Field{Name: "volumes", Label: "Volumes", Help: "Sizes are for each instance.", Type: form.Group})
		for _, v := range l.Volumes {
			was, _ := find(like.Volumes, func(have volume) bool { return have.Name == v.Name })
			field = v.size(e.settings.MaxVolumeGiB)
			field.Default = cmp.Or(was.Gi, float64(v.suggestion(1)))
			c.Volumes = append(c.Volumes, volume{v.Name, volumes.Add(field).Float()})
		}
	}
	if d := mc.Templates; d != nil && len(d.Names) > 0 {
		b.addTemplates(group, &c, like, d, l)
	}
	return c
}

func replicasLabel(sharded bool) string { return "Replicas" + when(sharded, " per shard") }

// addTemplates gives every declared template its count and exactly the declared overlays.
// Sending every name, and their sum as the component's replicas, is valid in both dialects.
func (b *databaseForm) addTemplates(component *form.Field, c *component, like component, d *declaration, l limits) {
	e := b.editor
	for _, name := range d.overlays() {
		if overlays[name] == nil {
			e.notes = append(e.notes, warning("%s: its templates also have a setting %q, which Watchbill does not know. "+
				"It is not sent, so the engine's own value applies.", b.engine.componentTitle(c.Type), name))
		}
	}
	templates := component.Add(form.Field{
		Name:  "instanceTemplates",
		Label: templatesLabel,
		Type:  form.Group,
		Check: l.Replicas.checkTotal,
		Help:  "Each is a named set of replicas, and takes from the component what it does not set itself. " + l.Replicas.totalHelp(len(d.Names)),
	})
	spare := l.Replicas.suggestion(len(d.Names)) - len(d.Names)
	for _, name := range d.Names {
		o := &overlay{databaseForm: b, declaration: d, component: *c, like: like.template(name), template: template{Name: name}}
		o.group = templates.Add(form.Field{Name: name, Label: name, Type: form.Group})
		replicas := l.Replicas.share(len(d.Names), l.Shards != nil)
		replicas.Default = cmp.Or(o.like.Replicas, 1+spare)
		spare = 0 // The first template takes all the spare replicas.
		o.template.Replicas = count(o.group.Add(replicas))
		for _, overlayName := range overlayOrder {
			if slices.Contains(d.overlays(), overlayName) {
				overlays[overlayName](o)
			}
		}
		c.Templates = append(c.Templates, o.template)
	}
	c.Replicas = totalReplicas(c.Templates)
}

// overlay adds one template's overlays to its group, and collects their values. One left unset stays empty, and is not sent.
type overlay struct {
	databaseForm   *databaseForm
	declaration    *declaration
	component      component
	group          *form.Field
	like, template template
}

// overlayOrder puts a node group after the zone that it depends on.
var overlayOrder = []string{"classCode", "storageClass", "availabilityZone", "nodeGroup", "env", "labels", "annotations"}

var overlays = map[string]func(*overlay){
	"classCode": func(o *overlay) {
		classes := o.databaseForm.classes[o.component.Type]
		field := classField(classes)
		field.Inherited = optional(o.component.ClassCode)
		field.Default = ifOffered(classCodes(classes), o.like.ClassCode)
		o.template.ClassCode = o.group.Add(field).Text()
	},
	"storageClass": func(o *overlay) {
		field := o.databaseForm.storageField(o.group.Get("../.."), o.like.StorageClass)
		field.Inherited = optional(cmp.Or(o.component.StorageClass, o.databaseForm.env.DefaultStorageClass))
		o.template.StorageClass = o.group.Add(field).Text()
	},
	"availabilityZone": func(o *overlay) {
		o.template.Zone = o.group.Add(form.Field{
			Name: "availabilityZone", Label: "Zone", Type: form.Choice, Ordinary: true, Choices: form.Options(o.databaseForm.zones...),
			Inherited: "the scheduler's choice", Default: ifOffered(o.databaseForm.zones, o.like.Zone),
		}).Text()
	},
	"nodeGroup":   (*overlay).addNodeGroup,
	"env":         (*overlay).addEnv,
	"labels":      func(o *overlay) { o.template.Labels = o.addMap("labels", "Labels", o.like.Labels) },
	"annotations": func(o *overlay) { o.template.Annotations = o.addMap("annotations", "Annotations", o.like.Annotations) },
}

func (o *overlay) addNodeGroup() {
	var groups []string
	if o.template.Zone != "" {
		groups = o.databaseForm.editor.nodeGroups(o.databaseForm.Environment, o.template.Zone)
	}
	o.template.NodeGroup = o.group.Add(form.Field{
		Name:      "nodeGroup",
		Label:     "Node group",
		Type:      form.Choice,
		Ordinary:  true,
		Choices:   form.Options(groups...),
		Hidden:    o.template.Zone == "",
		Inherited: "any node in the zone",
		Default:   ifOffered(groups, o.like.NodeGroup),
		Help:      "A template with a zone does not inherit the database's node group.",
	}).Text()
}

func (o *overlay) addEnv() {
	env := o.group.Add(form.Field{Name: "env", Label: "Variables", Type: form.Group, Sensitive: true})
	for _, v := range o.declaration.Env {
		was, _ := find(o.like.Env, func(have variable) bool { return have.Name == v.Name })
		field := env.Add(form.Field{
			Name: v.Name, Label: v.Label.or(v.Name), Help: v.Description.or(""), Type: form.Text,
			Required: v.Required, Default: optional(cmp.Or(was.Value, v.Default)),
		})
		if field.IsSet() {
			o.template.Env = append(o.template.Env, variable{v.Name, field.Text()})
		}
	}
}

func (o *overlay) addMap(name, label string, like map[string]string) map[string]string {
	field := o.group.Add(form.Field{
		Name: name, Label: label, Type: form.Map, Advanced: true, Section: "Labels and annotations", Default: like, Check: o.checkMetadata,
		Help: "Added to the engine's own; the same key overwrites.",
	})
	entries, _ := field.Data().(map[string]any)
	texts := make(map[string]string, len(entries))
	for key, value := range entries {
		texts[key] = form.Format(value)
	}
	return texts
}

// checkMetadata applies Kubernetes' rules, which the server would otherwise meet only when it starts the pods.
func (o *overlay) checkMetadata(entries *form.Field) {
	for _, row := range entries.Fields {
		key, value := row.Get("key"), row.Get("value")
		switch {
		case key.IsSet() && content.IsLabelKey(key.Text()) != nil:
			key.Fail("Use a key such as tier or example.com/tier: at most 63 letters, digits, hyphens, underscores and dots.")
		case entries.Name != "labels":
		case content.IsLabelValue(value.Text()) != nil:
			value.Fail("Use at most 63 letters, digits, hyphens, underscores and dots, starting and ending with a letter or digit.")
		case key.Text() == templateLabel && value.Text() != o.template.Name:
			value.Fail("This label names the template, so it must be %q.", o.template.Name)
		}
	}
}
