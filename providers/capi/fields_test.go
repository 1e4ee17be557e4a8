package capi

import (
	_ "embed"
	"slices"
	"strings"

	"example.com/watchbill/internal/form"
	pt "example.com/watchbill/providers/providertest"
)

//go:embed testdata/class.yaml
var harbourClass string

// leaves lists the paths of all the single values that a schema allows.
func leaves(s *schema, path ...string) (paths [][]string) {
	switch {
	case s.Items != nil:
		return leaves(s.Items, under(path, "[]")...)
	case len(s.Properties) == 0:
		return [][]string{path}
	}
	for name, property := range s.Properties {
		paths = append(paths, leaves(property, under(path, name)...)...)
	}
	return paths
}

// wantEveryFieldReached walks the schema that the connection's server publishes, and looks for each field in the form that creates a cluster.
func wantEveryFieldReached(c *pt.Conn, class, version string) {
	c.T.Helper()
	override := document{"overrides": []document{{"name": "berth"}}}
	group := []document{{"name": "a", "variables": override}}
	f, _ := c.Form(pt.Ask{Name: "create", Values: form.Values{
		"class": class, "controlPlane": document{"variables": override}, "machineDeployments": group, "machinePools": group,
	}})
	all := leaves(must(c.Provider.(*provider).clusterSchema(c.T.Context(), api{version: version})).at("spec"))
	if len(all) < 80 {
		c.T.Fatalf("the schema has only %d fields", len(all))
	}
	for _, path := range all {
		dotted := strings.Join(path, ".")
		switch {
		// Cluster API refuses or drops it, and an import names it.
		case strings.HasSuffix(dotted, ".definitionFrom"):
			continue
		// One choice stands for the class's name and namespace.
		case strings.HasPrefix(dotted, "topology.class"):
			path = []string{"class"}
		// Each variable is a field of its own.
		case strings.HasPrefix(dotted, "topology.variables."):
			path = []string{"variables", "berth"}
		}
		field := f
		for _, name := range slices.DeleteFunc(path, func(name string) bool { return name == "topology" || name == "workers" }) {
			if name == "[]" && field != nil && len(field.Fields) == 0 {
				field = field.Item
			} else {
				field = field.Get(strings.Replace(name, "[]", "0", 1))
			}
			if field != nil && (field.Hidden || field.ReadOnly) {
				field = nil
			}
		}
		if field == nil {
			c.T.Errorf("spec.%s cannot be set", dotted)
		}
	}
}
