package ack

import (
	"slices"
	"strings"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
)

// readBack is how a described pool may differ from the request that it fulfils:
// ACK adds defaults to rows, may reorder them, and leaves out zero values.
var readBack = jsondoc.Tolerance{
	Lists:          jsondoc.AnyOrderReusing,
	MissingIsEmpty: true,
	SameScalar: func(got, asked any) bool {
		isZero := asked == "" || asked == false || asked == 0.0
		return form.Equal(got, asked) || got == nil && isZero
	},
}

// writeOnly are the parts of a request that a described pool does not show.
var writeOnly = []string{pathPassword, pathUpdateNodes, "concurrency", pathUpgradeOS, pathUpgradeRuntime}

// notApplied lists the settings of a request that the pool does not have.
func notApplied(request document, now pool) (paths []string) {
	for path, asked := range request.leaves() {
		got := now.at(path)
		if read := codecs[path].read; read != nil && path != pathPolicy {
			asked = read(asked)
			got = read(got)
		}
		// With management off, ACK need not report its parts.
		moot := strings.HasPrefix(path, "management.") && path != pathManaged && request.at(pathManaged) == false
		if moot || slices.Contains(writeOnly, path) {
			continue
		}
		byPriority := path == pathTypes || path == pathVSwitches
		if !readBack.Contains(got, asked) || byPriority && !form.Equal(got, asked) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// settings are those of the form, and all of the node configuration: ACK's other clients
// put containerd's and the operating system's settings there, beside the kubelet's.
func (p pool) settings() document {
	settings := document(formValues("", poolFields, p.document, false))
	blocks, _ := p.at("node_config").(map[string]any)
	for name, block := range blocks {
		if path := "node_config." + name; path != pathKubelet {
			settings.set(path, block)
		}
	}
	return settings
}

// fingerprints stand for the pool's settings, scripts among them, so that they can be kept and compared later.
func fingerprints(p pool) map[string]string {
	prints := map[string]string{}
	for path, value := range p.settings().leaves() {
		prints[path] = hexSHA256(providers.JSON(value))[:8]
	}
	return prints
}

// alsoChanged lists the settings that have moved although the request did not name them.
func alsoChanged(before map[string]string, request document, now pool) (paths []string) {
	after := fingerprints(now)
	for path, was := range before {
		// The kubelet's settings go whole, so one that the request lacks was meant to go.
		isNamed := request.at(path) != nil || request.at(pathKubelet) != nil && strings.HasPrefix(path, pathKubelet)
		if after[path] != was && !isNamed {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// wereReset picks the moved settings that still apply to the pool, and are now blank or at ACK's default.
func wereReset(moved []string, request document, now pool) (paths []string) {
	var lapsed []string
	settingsForm(now).Walk(func(field *form.Field) bool {
		if field.Hidden {
			lapsed = append(lapsed, dotted(field))
		}
		return !field.Hidden
	})
	if request.at(pathPolicy) != nil {
		lapsed = append(lapsed, pathReboot)
	}
	values := now.settings().leaves()
	for _, path := range moved {
		hasLapsed := slices.ContainsFunc(lapsed, func(above string) bool { return strings.HasPrefix(path+".", above+".") })
		value := values[path]
		isBlank := value == nil || value == false || value == 0.0
		if !hasLapsed && (isBlank || form.Equal(value, vendorDefaults[path])) {
			paths = append(paths, path)
		}
	}
	return paths
}
