package capi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
)

// Import fills the form of "create" or "edit" from a manifest of either API version.
func (p *provider) Import(ctx context.Context, request providers.Request, file []byte) (form.Values, []string, error) {
	if request.Name != "create" && request.Name != "edit" {
		return nil, nil, errNoSuchAction
	}
	object, notes, err := readManifest(file)
	if err != nil {
		return nil, nil, apperr.Errorf(apperr.Invalid, "%s.", upperFirst(err.Error()))
	}
	found, err := p.api(ctx)
	if err != nil {
		return nil, nil, err
	}
	notes = append(notes, convertCluster(object, found.version)...)
	name, namespace := form.Format(dig(object, "metadata.name")), form.Format(dig(object, "metadata.namespace"))
	switch c := request.Cluster; {
	case c == nil && dig(object, "spec.topology") == nil:
		return nil, nil, apperr.Errorf(apperr.Invalid, "This Cluster has no spec.topology. Watchbill creates clusters from a ClusterClass, and would not apply the other objects that it needs.")
	case c != nil && (name != c.Name || namespace != "" && namespace != c.Namespace):
		return nil, nil, apperr.Errorf(apperr.Invalid, "This manifest describes %s, not %s.", classChoice("", namespace, name), c.Key)
	case c != nil:
		namespace = c.Namespace
		notes = append(notes, "Settings that the manifest leaves out keep their present values.")
	}
	values := formValues(declared(object), found.version, namespace)
	if request.Cluster == nil {
		put(values, dig(object, "metadata.name"), "name")
		put(values, dig(object, "metadata.namespace"), "namespace")
		// The form's own suggestions must not add to what the manifest asks for.
		for _, name := range []string{"controlPlane", machineDeployment.list()} {
			if _, given := values[name]; !given {
				values[name] = nil
			}
		}
		if plane, ok := values["controlPlane"].(document); ok && plane["replicas"] == nil {
			plane["replicas"] = nil
		}
	}
	f := form.New(clone(values))
	if _, err := p.Form(ctx, request, f); err != nil {
		return nil, nil, err
	}
	// Without its class the form lacks most fields; the values wait for one to be chosen.
	if class := f.Get("class"); class == nil || class.IsSet() {
		if unknown := fitTo(f, values, nil); len(unknown) > 0 {
			notes = append(notes, "Left out, because this management cluster or class would drop or refuse them: "+english.Some(unknown)+".")
		}
	} else {
		notes = append(notes, fmt.Sprintf("The class %v is not on offer in that namespace.", cmp.Or(values["class"], any("that it names"))))
	}
	return values, notes, nil
}

// formValues rearranges a Cluster as bindSpec lays it out.
func formValues(object document, version, namespace string) form.Values {
	values := form.Values{}
	namespacePath, namePath := classPaths(version)
	if name := form.Format(valueAt(object, namePath)); name != "" {
		values["class"] = classChoice(namespace, form.Format(valueAt(object, namespacePath)), name)
	}
	setAt(object, namespacePath, nil)
	setAt(object, namePath, nil)
	for _, section := range []string{"labels", "annotations"} {
		entries := digAs[document](object, "metadata."+section)
		if maps.DeleteFunc(entries, func(key string, _ any) bool { return isReservedKey(object, key) }); len(entries) > 0 {
			values[section] = entries
		}
	}
	for _, holder := range []string{"spec", "spec.topology", "spec.topology.workers"} {
		for name, value := range digAs[document](object, holder) {
			if _, holdsMore := value.(document); !holdsMore || name != "topology" && name != "workers" {
				put(values, value, name)
			}
		}
	}
	if variables := objectsAt(object, "spec.topology.variables"); variables != nil {
		byName := document{}
		for _, v := range variables {
			byName[form.Format(v["name"])] = v["value"]
		}
		values["variables"] = byName
	}
	return values
}

// fitTo removes from the values, and names, all that the form has no field for.
func fitTo(field *form.Field, value any, path []string) (unknown []string) {
	fit := func(part *form.Field, value any, name string) any {
		if text, isText := value.(string); isText && part.Type == form.JSON {
			return string(providers.JSON(text)) // text given to a JSON field is parsed
		}
		unknown = append(unknown, fitTo(part, value, under(path, name))...)
		return value
	}
	switch value := value.(type) {
	case document:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			switch part := partOf(field, name); {
			case part != nil && !part.Hidden:
				value[name] = fit(part, value[name], name)
			case field.Type == form.Group:
				if !form.Equal(value[name], nil) {
					unknown = append(unknown, showPath(under(path, name)))
				}
				delete(value, name)
			}
		}
	case []any:
		for i := range min(len(value), len(field.Fields)) {
			value[i] = fit(field.Fields[i], value[i], fmt.Sprintf("[%s]", cmp.Or(digAs[string](value[i], "name"), fmt.Sprint(i))))
		}
	}
	return unknown
}
