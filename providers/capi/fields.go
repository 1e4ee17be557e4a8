package capi

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
	"example.com/watchbill/providers/kube/diff"
	"example.com/watchbill/providers/kube/edit"
	"example.com/watchbill/providers/kube/schema"
)

// moreSettings folds all that is not on the common path under one heading.
const moreSettings = "More settings"

// labels word the few fields whose names say little. All others are labelled by their names.
var labels = map[string]string{
	"replicas": "Machines", "machineDeployments": "Worker groups", "clusterNetwork": "Network", "cidrBlocks": "Address ranges",
	"controlPlaneRef": "Control plane object", "infrastructureRef": "Infrastructure object", "metadata": "Labels and annotations",
	"templateRef": "Repair template", "remediationTemplate": "Repair template", "remediation": "Repair", "triggerIf": "Repair only if",
	"unhealthyLessThanOrEqualTo": "Unhealthy machines are at most", "unhealthyInRange": "Unhealthy machines are within",
	"maxInFlight": "Repairs at once", "after": "Replace machines made before", "minReadySeconds": "Ready for at least",
	"machineHealthCheck": "Health check", "variables": "Variables",
}

// specField describes a field of the Cluster's own schema, with the checks that the server leaves out.
func specField(s *schema.Schema, name string, required bool) form.Field {
	field := s.Field(name, required)
	schema.DescribeEach(&field, func(f *form.Field) {
		f.Label = cmp.Or(labels[f.Name], f.Label)
		switch {
		case f.Name == "replicas":
			f.Min = form.Limit(0)
			f.Help = ""
		case f.Name == "cidrBlocks":
			f.Item.Check = schema.ParsedBy("an address range such as 10.96.0.0/12", func(text string) error {
				_, err := netip.ParsePrefix(text)
				return err
			})
		case f.Name == "unhealthyInRange" || f.Name == "unhealthyRange":
			f.Check = checkRange
			f.PatternHelp = "Enter a range such as [1-3]."
		case f.Name == "labels" || f.Name == "annotations":
			f.Check = schema.CheckMetadataKeys
			f.Help = ""
		case f.Type == form.Text && strings.HasSuffix(strings.ToLower(f.Name), "timeout"):
			f.Check = schema.ParsedBy("a duration such as 90s, 10m or 24h", func(text string) error {
				_, err := time.ParseDuration(text)
				return err
			})
		}
	})
	return field
}

func checkRange(f *form.Field) {
	from, to, _ := strings.Cut(strings.Trim(f.Text(), "[]"), "-")
	low, _ := strconv.Atoi(from)
	if high, err := strconv.Atoi(to); err == nil && low > high && f.Changed() {
		f.Fail("Put the smaller number first: [%d-%d].", high, low)
	}
}

// groupFields describes the settings of one kind of group. Name, class and size come first, and the rest is folded away.
func (e *editor) groupFields(s *schema.Schema, kind objects.GroupKind) (fields []*form.Field) {
	for _, name := range s.Names("name", "class", "replicas") {
		field := specField(s.Properties[name], name, slices.Contains(s.Required, name))
		switch name {
		case "name":
			field.Ordinary = true
			field.Help = ""
			field.Pattern = kube.DNSName.String()
			field.PatternHelp = kube.NameHelp
		case "class":
			classes := e.class.WorkerClasses(kind)
			field.Type = form.Choice
			field.Choices = form.Options(classes...)
			field.Ordinary = true
			field.Help = ""
			field.Min = nil
			field.Max = nil
			if len(classes) > 0 {
				field.Default = classes[0]
			}
		case "replicas":
			field.Ordinary = true
		case "variables":
			field = e.overridesField()
		default:
			field.Advanced = true
		}
		field.Section = moreSettings
		fields = append(fields, &field)
	}
	return fields
}

// overridesField has rows that only name a variable; completeGroup gives each the field for its value.
func (e *editor) overridesField() form.Field {
	var choices []form.Option
	for _, v := range e.class.Variables() {
		choices = append(choices, form.Option{Value: v.Name, Label: cmp.Or(v.Schema.OpenAPI.Hints.Annotations["title"], schema.Humanize(v.Name))})
	}
	name := &form.Field{Name: "name", Label: "Variable", Type: form.Choice, Choices: choices, Required: true}
	row := &form.Field{Type: form.Group, Fields: []*form.Field{name}}
	return form.Field{Name: "variables", Label: "Variable overrides", Type: form.Group, Optional: true, Advanced: true, Fields: []*form.Field{{
		Name: "overrides", Label: "Variables", Help: "Values for this group in place of the cluster's.", Type: form.List, Key: "name", Item: row,
	}}}
}

// completeGroup adds to a group's bound fields what depends on their values.
func (e *editor) completeGroup(fields *form.Field, kind objects.GroupKind) {
	variables := e.class.Variables()
	if overrides := fields.Get("variables/overrides"); overrides != nil {
		for _, row := range overrides.Fields {
			if i := slices.IndexFunc(variables, func(v objects.ClassVariable) bool { return v.Name == row.Get("name").Text() }); i >= 0 {
				value := e.variableField(variables[i].Schema.OpenAPI, "value", true, row.Current != nil)
				value.Label = "Value"
				value.Inherited = nil
				value.Required = value.Type != form.Secret || row.Current == nil
				row.Add(value)
			}
		}
	}
	own, _ := fields.Data().(document)
	group := objects.GroupSpec{GroupID: objects.GroupID{Kind: kind}, Fields: own}
	defaults := e.class.DefaultsFor(group)
	for _, part := range fields.Fields {
		inheritable := part.Name != "class" && part.Name != "name" && part.Name != "metadata"
		if inheritable && (part.Name != objects.HealthCheckKey(e.version()) || !e.ownsHealthCheck(part)) {
			inherit(part, defaults[part.Name])
		}
	}
}

// ownsHealthCheck reports whether the group already has a health check in place of its class's.
func (e *editor) ownsHealthCheck(field *form.Field) bool {
	return objects.OverridesHealthCheck(e.version(), objects.GroupSpec{Fields: document{field.Name: field.Current}})
}

// inherit shows the class's settings in a group's unset fields.
func inherit(f *form.Field, value any) {
	if f.Type != form.Group && value != nil {
		f.Inherited = value
	}
	if object, ok := value.(document); ok && f.Type == form.Group {
		for _, part := range f.Fields {
			inherit(part, object[part.Name])
		}
	}
}

func (e *editor) variableField(s *schema.Schema, name string, required, stored bool) form.Field {
	describe := s.ExactField
	if e.request.Inexact {
		describe = s.Field
	}
	field := describe(name, required)
	if stored {
		schema.DescribeEach(&field, func(f *form.Field) {
			if f.Type == form.Secret {
				f.Required = false
				f.Help = strings.TrimSpace(f.Help + " Leave it empty to keep the one that is stored.")
			}
		})
	}
	return field
}

var variablesPath = jsondoc.Keys("spec.topology.variables")

// bindVariables shows the list of names and values as one field a variable.
func (e *editor) bindVariables(foldOptional bool) {
	stored := map[string]document{}
	current := document{}
	for _, v := range jsondoc.Objects(e.Before, "spec.topology.variables") {
		name := jsondoc.As[string](v, "name")
		stored[name] = v
		jsondoc.Put(current, v["value"], name)
	}
	group := form.Field{Name: "variables", Label: "Variables", Type: form.Group}
	if len(current) > 0 {
		group.Current = current
	}
	variables := e.class.Variables()
	for _, v := range variables {
		field := e.variableField(v.Schema.OpenAPI, v.Name, v.Required, stored[v.Name] != nil)
		if text, ok := current[v.Name].(string); ok && field.Type == form.Text && strings.Contains(text, "\n") {
			field.Multiline = true
			field.Sensitive = true
		}
		field.Advanced = foldOptional && !v.Required
		field.Section = "Optional variables"
		// The class's author has bounded it, and no cluster can be made without choosing.
		field.Ordinary = e.Creating() && v.Required && field.Type == form.Choice
		group.Fields = append(group.Fields, &field)
	}
	group.Hidden = len(variables) == 0
	e.BindWith(variablesPath, group, func(after document, bound *form.Field) {
		list, _ := diff.ValueAt(after, variablesPath).([]any)
		for i, v := range variables {
			field, value := bound.Fields[i], jsondoc.Clone(bound.Fields[i].Data())
			if !field.Changed() && (stored[v.Name] != nil || !e.Creating()) {
				continue
			}
			list = withVariable(list, v.Name, v.Schema.OpenAPI.FillRequired(value, v.Required))
		}
		// Those that a new class does not define would be refused.
		if e.changesClass() {
			list = slices.DeleteFunc(list, func(item any) bool { return bound.Get(jsondoc.As[string](item, "name")) == nil })
		}
		diff.SetList(after, variablesPath, list)
	})
}

func withVariable(list []any, name string, value any) []any {
	i := slices.IndexFunc(list, func(item any) bool { return jsondoc.Get(item, "name") == name })
	switch {
	case i >= 0 && value == nil:
		return slices.Delete(list, i, i+1)
	case i >= 0:
		list[i].(document)["value"] = value
	case value != nil:
		list = append(list, document{"name": name, "value": value})
	}
	return list
}

// isReservedKey tells the labels and annotations of a Cluster that a form leaves alone.
func isReservedKey(object document, key string) bool {
	return edit.IsReservedKey(key) || isControllerKey(object, key)
}
