package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Dialect is one of the two ways in which builds of the vendor's server treat instance templates.
type Dialect string

// The dialects, named for the key under which an engine option lists its overlays.
const (
	Fields     Dialect = "fields"
	Attributes Dialect = "attributes"
)

// engine is an engine option: the document as served, and the parts of it that the simulator enforces.
type engine struct {
	raw json.RawMessage

	Name        string   `json:"engineName"`
	Versions    []string `json:"versions"`
	DefaultMode string   `json:"defaultMode"`
	Components  []struct {
		Name      string   `json:"name"`
		RoleOrder []string `json:"roleOrder"`
	} `json:"components"`
	Modes   []mode `json:"modes"`
	Account struct {
		Enabled       bool     `json:"enabled"`
		NamePattern   string   `json:"accountNamePattern"`
		Create        bool     `json:"create"`
		ResetPassword bool     `json:"resetPassword"`
		Delete        bool     `json:"delete"`
		Protected     []string `json:"protectedAccounts"`
	} `json:"account"`
	Backup *struct {
		DefaultMethod string  `json:"defaultMethod"`
		Full          []named `json:"fullMethod"`
		Continuous    []named `json:"continuousMethod"`
	} `json:"backup"`
	Endpoints []struct {
		Title     map[string]string `json:"title"`
		Component string            `json:"component"`
		PortName  string            `json:"portName"`
		Port      int               `json:"port"`
		Types     []string          `json:"type"`
	} `json:"endpoints"`
	Logs     []map[string]any `json:"logs"`
	Networks []networkOption  `json:"networkModes"`

	HScale     []capability `json:"hscale"`
	VScale     []capability `json:"vscale"`
	Expand     []capability `json:"storageExpansion"`
	Restart    []capability `json:"restart"`
	Stop       []capability `json:"stop"`
	Start      []capability `json:"start"`
	Promote    []capability `json:"promote"`
	Rebuild    []capability `json:"rebuildInstance"`
	Upgrade    []capability `json:"upgrade"`
	Parameters []capability `json:"parameters"`
}

type named struct {
	Name string `json:"name"`
}

type mode struct {
	Name       string          `json:"name"`
	Versions   []string        `json:"versions"`
	Components []modeComponent `json:"components"`
	KubeBlocks string          `json:"compatibleKubeblocksVersion"`
}

type modeComponent struct {
	Component    string       `json:"component"`
	HideOnCreate bool         `json:"hideOnCreate"`
	Templates    *declaration `json:"instanceTemplate"`
}

type declaration struct {
	Names      []string `json:"names"`
	Ops        []string `json:"ops"`
	Fields     []string `json:"fields"`
	Attributes []string `json:"attributes"`
	Env        []struct {
		Name     string `json:"name"`
		Required bool   `json:"required"`
		Default  string `json:"default"`
	} `json:"env"`
}

type capability struct {
	Component      string   `json:"component"`
	Modes          []string `json:"modes"`
	InPlace        bool     `json:"inPlace"`
	BackupInPlace  bool     `json:"needBackupWhenInPlace"`
	BackupRequired bool     `json:"backupRequired"`
	NoOffline      bool     `json:"disableOfflineInstance"`
	NoOfflineRoles []string `json:"disableOfflineInstanceRoles"`

	Templates   bool                  `json:"enableTemplate"`
	InitOptions map[string]initOption `json:"initOptions"`
}

func parseEngine(raw []byte) (*engine, error) {
	e := &engine{raw: raw}
	if err := json.Unmarshal(raw, e); err != nil {
		return nil, err
	}
	if e.Name == "" || len(e.Modes) == 0 {
		return nil, errors.New("not an engine option: it needs engineName and modes")
	}
	if e.mode("") == nil {
		return nil, fmt.Errorf("defaultMode %q is not one of the modes", e.DefaultMode)
	}
	for _, m := range e.Modes {
		if len(m.Components) == 0 {
			return nil, fmt.Errorf("mode %q has no components", m.Name)
		}
	}
	return e, nil
}

// mode finds a mode by name; no name means the engine's default.
func (e *engine) mode(name string) *mode {
	name = cmp.Or(name, e.DefaultMode, e.Modes[0].Name)
	for i := range e.Modes {
		if e.Modes[i].Name == name {
			return &e.Modes[i]
		}
	}
	return nil
}

func (e *engine) declaration(modeName, component string) *declaration {
	if m := e.mode(modeName); m != nil {
		for _, c := range m.Components {
			if c.Component == component {
				return c.Templates
			}
		}
	}
	return nil
}

func (e *engine) roles(component string) []string {
	for _, c := range e.Components {
		if c.Name == component {
			return c.RoleOrder
		}
	}
	return nil
}

// dialect is empty when none of the engine's declarations gives it away.
func (e *engine) dialect() Dialect {
	for _, m := range e.Modes {
		for _, c := range m.Components {
			switch d := c.Templates; {
			case d == nil:
			case d.Fields != nil:
				return Fields
			case d.Attributes != nil || d.has("storageExpansion"):
				return Attributes
			}
		}
	}
	return ""
}

func (e *engine) majorVersions(m *mode) []string {
	switch {
	case len(m.Versions) > 0:
		return m.Versions
	case len(e.Versions) > 0:
		return e.Versions
	}
	return []string{"1.0"}
}

// minorVersions makes up the releases of a major version, oldest first. The middle one is the default.
func minorVersions(major string) []string {
	return []string{major + ".2", major + ".9", major + ".14"}
}

// laterVersions are the upgrades on offer: the later releases of the same major version.
func laterVersions(version string) []string {
	minors := minorVersions(version[:strings.LastIndex(version, ".")])
	return minors[slices.Index(minors, version)+1:]
}

func (d *declaration) has(op string) bool { return d != nil && slices.Contains(d.Ops, op) }

func offered(list []capability, mode, component string) (capability, bool) {
	for _, c := range list {
		if c.Component == component && (len(c.Modes) == 0 || slices.Contains(c.Modes, mode)) {
			return c, true
		}
	}
	return capability{}, false
}

// translate rewrites an engine option's declarations as a server of one dialect would publish them.
func translate(raw []byte, to Dialect) ([]byte, error) {
	var doc map[string]any
	if err := json.Unmarshal(raw, &doc); err != nil {
		return nil, err
	}
	lacks := map[Dialect][]any{Fields: {"nodeGroup", "storageExpansion"}, Attributes: {"classCode"}}[to]
	keep := func(list any) []any {
		return slices.DeleteFunc(asList(list), func(v any) bool { return slices.Contains(lacks, v) })
	}
	for _, m := range asList(doc["modes"]) {
		for _, c := range asList(asMap(m)["components"]) {
			decl := asMap(asMap(c)["instanceTemplate"])
			if decl == nil {
				continue
			}
			overlays := keep(append(asList(decl[string(Fields)]), asList(decl[string(Attributes)])...))
			delete(decl, string(Fields))
			delete(decl, string(Attributes))
			if len(overlays) > 0 {
				decl[string(to)] = overlays
			}
			decl["ops"] = keep(decl["ops"])
		}
	}
	return json.Marshal(doc)
}

func asMap(v any) map[string]any { m, _ := v.(map[string]any); return m }
func asList(v any) []any         { l, _ := v.([]any); return l }
