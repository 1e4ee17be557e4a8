package capi

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/capi/objects"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/diff"
	"example.com/watchbill/providers/kube/manifest"
)

// Import fills the form of "create" or "edit" from a manifest of either API version.
func (p *provider) Import(ctx context.Context, request providers.Request, file []byte) (form.Values, []string, error) {
	if request.Name != "create" && request.Name != "edit" {
		return nil, nil, errNoSuchAction
	}
	object, notes, err := clusterKind.Read(file)
	if err != nil {
		return nil, nil, apperr.Errorf(apperr.Invalid, "%s.", english.UpperFirst(err.Error()))
	}
	found, err := p.API(ctx)
	if err != nil {
		return nil, nil, err
	}
	notes = append(notes, objects.ConvertCluster(object, found.Version)...)
	name, namespace := form.Format(jsondoc.Get(object, "metadata.name")), form.Format(jsondoc.Get(object, "metadata.namespace"))
	switch c := request.Cluster; {
	case c == nil && jsondoc.Get(object, "spec.topology") == nil:
		return nil, nil, apperr.Errorf(apperr.Invalid, "This Cluster has no spec.topology. "+
			"Watchbill creates clusters from a ClusterClass, and would not apply the other objects that it needs.")
	case c != nil && (name != c.Name || namespace != "" && namespace != c.Namespace):
		return nil, nil, apperr.Errorf(apperr.Invalid, "This manifest describes %s, not %s.", classChoice("", namespace, name), c.Key)
	case c != nil:
		namespace = c.Namespace
		notes = append(notes, "Settings that the manifest leaves out keep their present values.")
	}
	values := formValues(declared(object), found.Version, namespace)
	if request.Cluster == nil {
		jsondoc.Put(values, jsondoc.Get(object, "metadata.name"), "name")
		jsondoc.Put(values, jsondoc.Get(object, "metadata.namespace"), "namespace")
		// The form's own suggestions must not add to what the manifest asks for.
		for _, name := range []string{"controlPlane", objects.MachineDeployment.List()} {
			if _, given := values[name]; !given {
				values[name] = nil
			}
		}
		if plane, ok := values["controlPlane"].(document); ok && plane["replicas"] == nil {
			plane["replicas"] = nil
		}
	}
	f := form.New(jsondoc.Clone(values))
	if _, err := p.Form(ctx, request, f); err != nil {
		return nil, nil, err
	}
	// Without its class the form lacks most fields; the values wait for one to be chosen.
	if class := f.Get("class"); class == nil || class.IsSet() {
		if unknown := manifest.Fit(f, values); len(unknown) > 0 {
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
	if name := form.Format(diff.ValueAt(object, namePath)); name != "" {
		values["class"] = classChoice(namespace, form.Format(diff.ValueAt(object, namespacePath)), name)
	}
	diff.SetAt(object, namespacePath, nil)
	diff.SetAt(object, namePath, nil)
	for _, section := range []string{"labels", "annotations"} {
		entries := jsondoc.As[document](object, "metadata."+section)
		maps.DeleteFunc(entries, func(key string, _ any) bool { return isReservedKey(object, key) })
		if len(entries) > 0 {
			values[section] = entries
		}
	}
	for _, holder := range []string{"spec", "spec.topology", "spec.topology.workers"} {
		for name, value := range jsondoc.As[document](object, holder) {
			if _, holdsMore := value.(document); !holdsMore || name != "topology" && name != "workers" {
				jsondoc.Put(values, value, name)
			}
		}
	}
	if variables := jsondoc.Objects(object, "spec.topology.variables"); variables != nil {
		byName := document{}
		for _, v := range variables {
			byName[form.Format(v["name"])] = v["value"]
		}
		values["variables"] = byName
	}
	return values
}
