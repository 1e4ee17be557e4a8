package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// templateUse assigns a parameter template to a component.
type templateUse struct {
	Component string `json:"component"`
	Name      string `json:"paramTplName"`
	Partition string `json:"paramTplPartition"`
}

// initValues are parameters that are set at creation.
type initValues struct {
	Component string            `json:"component"`
	Spec      string            `json:"specName"`
	Params    map[string]string `json:"initParams"`
}

type initOption struct {
	Spec    string `json:"configSpecName"`
	Options []struct {
		Value string `json:"value"`
	} `json:"options"`
}

type networkOption struct {
	Supported   []string            `json:"supported"`
	Modes       []string            `json:"modes"`
	NotVersions map[string][]string `json:"notSupportedVersions"`
}

type parameterTemplate struct {
	name, partition, description string
	engine, component            string
	majors                       []string
	values                       map[string]string
}

// parameterTemplates gives each component that takes templates one of the vendor's, and one of the
// organization's that fits only the first major version.
func (s *Server) parameterTemplates() (all []parameterTemplate) {
	for _, e := range s.catalog.engines {
		majors := e.majorVersions(e.mode(""))
		for _, p := range e.Parameters {
			if !p.Templates {
				continue
			}
			all = append(all, parameterTemplate{
				name: p.Component + "-high-performance", partition: "default", description: "More memory for cached data.",
				engine: e.Name, component: p.Component, majors: majors, values: map[string]string{"buffer_size": "8192"},
			}, parameterTemplate{
				name: p.Component + "-many-clients", partition: "custom", description: "For services without a connection pool.",
				engine: e.Name, component: p.Component, majors: majors[:1], values: map[string]string{"max_connections": "4000"},
			})
		}
	}
	return all
}

func (s *Server) parameterTemplate(name, partition string) (parameterTemplate, error) {
	for _, t := range s.parameterTemplates() {
		if t.name == name && t.partition == partition {
			return t, nil
		}
	}
	return parameterTemplate{}, notFound("parameter template", name)
}

func (s *Server) listParameterTemplates(c *call) (any, error) {
	var list []object
	for _, t := range s.parameterTemplates() {
		if c.matches("engineName", t.engine) && c.matches("component", t.component) && c.matches("partition", t.partition) {
			list = append(list, object{
				"paramTplID": t.partition + "-" + t.name, "name": t.name, "partition": t.partition, "description": t.description,
				"engine": t.engine, "component": t.component, "majorVersions": t.majors,
			})
		}
	}
	return items(list), nil
}

func (s *Server) getParameterTemplate(c *call) (any, error) {
	t, err := s.parameterTemplate(c.PathValue("template"), cmp.Or(c.query("partition"), "custom"))
	if err != nil {
		return nil, err
	}
	return parameterList(t.engine, t.component, t.values), nil
}

// parameterList shows the values over the defaults. A value of no known parameter is an init option's.
func parameterList(engine, component string, values map[string]string) object {
	props := slices.Clone(parameters)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.ContainsFunc(props, func(p parameter) bool { return p.Name == name }) {
			props = append(props, parameter{Name: name, Description: "Set at creation.", Type: "string", Default: "", Immutable: true})
		}
	}
	for i, p := range props {
		props[i].Value = p.Default
		if value, isSet := values[p.Name]; isSet {
			props[i].Value = value
		}
	}
	return object{"engine": engine, "component": component, "items": []object{{"fileName": configFile, "props": props}}}
}

// parameterValues are a component's template, then its init options, then what was changed since.
func (s *Server) parameterValues(db *database, component string) map[string]string {
	values := map[string]string{}
	for _, use := range db.ParamTemplates {
		if t, err := s.parameterTemplate(use.Name, use.Partition); err == nil && use.Component == component {
			maps.Copy(values, t.values)
		}
	}
	for _, initial := range db.InitOptions {
		if initial.Component == component {
			maps.Copy(values, initial.Params)
		}
	}
	for key, value := range db.parameters {
		if name, isOwn := strings.CutPrefix(key, component+"/"); isOwn {
			values[name] = value
		}
	}
	return values
}

func (db *database) isOfVersion(version string) bool {
	return strings.HasPrefix(db.Version+".", version+".")
}

func (s *Server) admitParameterTemplates(db *database) error {
	for _, use := range db.ParamTemplates {
		t, err := s.parameterTemplate(use.Name, use.Partition)
		if err != nil {
			return err
		}
		if t.engine != db.Engine || t.component != use.Component || !slices.ContainsFunc(t.majors, db.isOfVersion) {
			return invalid("parameter template %s does not fit %s %s", t.name, use.Component, db.Version)
		}
	}
	return nil
}

// admitInitOptions lets undeclared parameters pass, since the vendor's Terraform provider sends any.
func admitInitOptions(db *database, e *engine) error {
	for _, initial := range db.InitOptions {
		declared, isOffered := offered(e.Parameters, db.Mode, initial.Component)
		if !isOffered || initial.Spec == "" {
			return invalid("initOptions need a specName and a component with parameters")
		}
		for name, value := range initial.Params {
			option, isDeclared := declared.InitOptions[name]
			isAllowed := len(option.Options) == 0
			for _, choice := range option.Options {
				isAllowed = isAllowed || choice.Value == value
			}
			if isDeclared && (option.Spec != initial.Spec || !isAllowed) {
				return invalid("init option %s cannot be %q in %s", name, value, initial.Spec)
			}
		}
	}
	return nil
}

func admitNetworkMode(db *database, e *engine, env environment) error {
	if db.NetworkMode == "" {
		return nil
	}
	for _, option := range e.Networks {
		fitsMode := len(option.Modes) == 0 || slices.Contains(option.Modes, db.Mode)
		fitsVersion := !slices.ContainsFunc(option.NotVersions[db.NetworkMode], db.isOfVersion)
		if fitsMode && fitsVersion && slices.Contains(option.Supported, db.NetworkMode) {
			return oneOf("networkMode", db.NetworkMode, env.networkModes...)
		}
	}
	return invalid("engine %s does not support the network mode %s here", e.Name, db.NetworkMode)
}
