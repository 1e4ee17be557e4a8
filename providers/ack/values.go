package ack

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/watchbill/internal/model/form"
)

// codec converts a setting whose wire form is not fit to be edited.
type codec struct{ read, write func(any) any }

var codecs = map[string]codec{
	"kubernetes_config.user_data":     scriptCodec,
	"kubernetes_config.pre_user_data": scriptCodec,
	"management.auto_vul_fix_policy.vul_level": {
		read: func(wire any) any { return form.Plain(strings.Split(form.Format(wire), ",")) },
		write: func(value any) any {
			return strings.Join(document{"levels": value}.texts("levels"), ",")
		},
	},
	// The masked password is not the password, and a built-in policy's ID may only be derived from restart_node.
	pathPassword: {read: func(any) any { return nil }},
	pathPolicy: {read: func(wire any) any {
		if wire == policyWithReboots || wire == policyWithoutReboots {
			return nil
		}
		return wire
	}},
}

// notText stands in the form for a script that cannot be shown, such as a compressed one.
const notText = "(The present script is not plain text. Anything else here replaces it.)"

var scriptCodec = codec{
	read: func(wire any) any {
		if script, isText := decodeScript(form.Format(wire)); isText {
			return script
		}
		return notText
	},
	write: func(value any) any { return base64.StdEncoding.EncodeToString([]byte(form.Format(value))) },
}

// decodeScript takes Base64 with or without padding, as ACK does.
func decodeScript(encoded string) (script string, isText bool) {
	raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	return string(raw), err == nil && utf8.Valid(raw) && !slices.Contains(raw, 0)
}

// formValues gives a described object as a form shows it. ACK writes "" and 0 for many
// settings that nobody gave, and those count as unset. Rows keep the keys that have no
// field, since a list is sent whole.
func formValues(prefix string, specs []spec, described map[string]any, keepUnknown bool) map[string]any {
	values := map[string]any{}
	for name, wire := range described {
		i := slices.IndexFunc(specs, func(s spec) bool { return s.Name == name })
		if wire == nil || wire == "" || i < 0 && !keepUnknown {
			continue
		}
		if i >= 0 {
			wire = specs[i].formValue(prefix+name, wire, keepUnknown)
		}
		if !form.Equal(wire, nil) {
			values[name] = wire
		}
	}
	return values
}

func (s spec) formValue(path string, wire any, inRow bool) any {
	if read := codecs[path].read; read != nil {
		return read(wire)
	}
	switch wire := wire.(type) {
	case float64:
		if wire == 0 && s.Min != nil && *s.Min > 0 {
			return nil
		}
	case map[string]any:
		if s.Type == form.Group {
			return formValues(path+".", s.parts, wire, inRow)
		}
	case []any:
		rows := slices.Clone(wire)
		for i, row := range rows {
			if object, ok := row.(map[string]any); ok {
				rows[i] = formValues(path+"[].", s.parts, object, true)
			}
		}
		return rows
	}
	return wire
}

// vendorDefaults holds what ACK uses for a setting that is not given, by path.
var vendorDefaults = func() map[string]any {
	defaults := map[string]any{}
	walk("", poolFields, func(path string, s spec) { defaults[path] = form.Plain(s.Inherited) })
	return defaults
}()

// changedValues gives the settings below f that differ from upstream, as they go on the wire.
// ACK has no way to unset one, so a cleared setting is sent as ACK's default for it, or as an
// empty text or list. Any other is refused.
func changedValues(f *form.Field) document {
	changes := document{}
	f.Walk(func(field *form.Field) bool {
		if field.Type == form.Group {
			return !field.Hidden
		}
		if !field.Changed() {
			return false
		}
		path, value := dotted(field), field.Data()
		if value == nil {
			value = vendorDefaults[path]
		}
		switch write := codecs[path].write; {
		case write != nil:
			value = write(value)
		case value != nil:
		case field.Type == form.Text:
			value = ""
		case field.Type == form.List:
			value = []any{}
		case field.Type == form.Map:
			value = map[string]any{}
		default:
			field.Fail("ACK cannot unset this once it has a value. Give it one.")
		}
		changes.set(path, value)
		return false
	})
	return changes
}

func dotted(f *form.Field) string { return strings.ReplaceAll(f.Path[1:], "/", ".") }

// fieldAt finds a field by its dotted path, below a form or a row.
func fieldAt(f *form.Field, path string) *form.Field {
	return f.Get(strings.ReplaceAll(path, ".", "/"))
}

// wholeBlocks are sent complete when any part changes: ACK does not say whether it keeps the
// keys that a request leaves out of a block, and in these a reset would do harm.
var wholeBlocks = []string{"management", "auto_scaling", sg + "private_pool_options", sg + "resource_pool_options"}

// modifyRequest is the body that makes the changes to a described pool, and nothing else.
func modifyRequest(described pool, changes document) document {
	kept := described.clone()
	// Echoing a derived policy ID would bind it for good. The autoscaling kind is fixed, and the EIP settings are obsolete.
	notEchoed := []string{
		pathPolicy, "auto_scaling.type",
		"auto_scaling.is_bond_eip", "auto_scaling.eip_bandwidth", "auto_scaling.eip_internet_charge_type",
	}
	for _, path := range notEchoed {
		kept.set(path, nil)
	}
	if changes.at(pathPolicy) != nil {
		kept.set(pathReboot, nil)
	}
	const oldAutoUpgrade = "management.upgrade_config.auto_upgrade"
	if changes.at(pathAutoUpgrade) != nil && kept.at(oldAutoUpgrade) != nil {
		kept.set(oldAutoUpgrade, changes.at(pathAutoUpgrade))
	}
	if kept.at("management.upgrade_config.max_unavailable") == 0.0 {
		kept.set("management.upgrade_config.max_unavailable", nil)
	}
	body := document{}
	for path, value := range kept.leaves() {
		inChangedBlock := slices.ContainsFunc(wholeBlocks, func(block string) bool {
			return strings.HasPrefix(path, block+".") && changes.at(block) != nil
		})
		if inChangedBlock && value != "" && !form.Equal(value, nil) {
			body.set(path, value)
		}
	}
	return body.with(changes)
}
