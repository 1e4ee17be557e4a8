package nubes

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/display"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers"
)

const (
	panelSettings = "settings"
	panelSecrets  = "secrets"
	maxSecrets    = 50
)

func (p *provider) Panels(cluster *fleet.Detail) []display.PanelRef {
	if cluster == nil {
		return nil
	}
	secrets := display.PanelRef{Name: panelSecrets, Title: "Secrets", Secret: true}
	if !privateOf(cluster).HasSecrets {
		secrets.Unavailable = "Nubes keeps no secrets for this instance."
	}
	return []display.PanelRef{{Name: panelSettings, Title: "Settings", Sensitive: true}, secrets}
}

func (p *provider) Panel(ctx context.Context, request providers.Request) (display.Panel, error) {
	if request.Cluster == nil || request.Name != panelSettings && request.Name != panelSecrets {
		return display.Panel{}, apperr.ErrNotFound
	}
	in, err := p.liveInstance(ctx, request.Cluster.UID)
	if err != nil {
		return display.Panel{}, err
	}
	if request.Name == panelSecrets {
		return p.secretsPanel(ctx, in)
	}
	return p.settingsPanel(ctx, in)
}

func (p *provider) settingsPanel(ctx context.Context, in instance) (display.Panel, error) {
	service := in.Service.integer()
	described, err := p.describeSettings(ctx, service)
	if err != nil {
		return display.Panel{}, err
	}
	block := func(title string, values map[string]any) display.Block {
		table := &display.Table{Columns: []string{"Name", "Value", "Code in Nubes"}, Empty: "Nubes reports none for this instance."}
		leaves(values, nil, func(path []string, value any) {
			var text string
			labels := make([]string, len(path))
			for i, code := range path {
				labels[i] = labelOf(service, code, described[code])
				if described[code].isSecret() || secretCode.MatchString(code) {
					value = form.Mask
				}
				text = showSetting(service, described[code], value)
			}
			cells := []display.Cell{{Text: strings.Join(labels, " › ")}, {Text: text}, {Text: strings.Join(path, ".")}}
			table.Rows = append(table.Rows, display.Row{Cells: cells})
		})
		return display.Block{Title: title, Table: table}
	}
	return display.Panel{Title: "Settings", Blocks: []display.Block{block("Parameters", in.State.Params), block("Outputs", in.State.Out)}}, nil
}

// describeSettings finds by code the parameters that an instance's state can hold. Of two with one code, a secret counts.
func (p *provider) describeSettings(ctx context.Context, id int) (map[string]param, error) {
	s, err := p.api.service(ctx, id)
	described := map[string]param{}
	for _, op := range s.Operations {
		if op.Name != opCreate && op.Name != opModify {
			continue
		}
		params, err := p.api.params(ctx, op)
		if err != nil {
			return nil, err
		}
		for _, top := range params {
			for _, each := range append(slices.Clip(top.Members), top) {
				if !described[each.Code].isSecret() {
					described[each.Code] = each
				}
			}
		}
	}
	return described, err
}

func showSetting(service int, p param, value any) string {
	var shape form.Field
	items, isList := value.([]any)
	switch {
	case isList && len(items) == 0 && p.kind() == kindAccessList:
		return "Everyone"
	case isList:
		shape.Type = form.List
	case p.kind() == kindBoolean:
		shape.Type = form.Boolean
	case service == serviceShturval:
		shape.Unit = shturvalHints[p.Code].unit
	}
	return redact(shape.Describe(lowerUUIDs(value)))
}

func (p *provider) secretsPanel(ctx context.Context, in instance) (display.Panel, error) {
	names := in.State.Vault.Fields
	if len(names) > maxSecrets {
		return display.Panel{}, apperr.Errorf(apperr.Conflict, "The instance has more than %d secrets. Read them in Nubes.", maxSecrets)
	}
	var short []fleet.Fact
	panel := display.Panel{Title: "Secrets"}
	for _, name := range names {
		if strings.Trim(name.text(), ".") == "" {
			continue // it would name another path
		}
		answer, err := p.api.read(ctx, "/instances/"+in.UID+"/vault/"+url.PathEscape(name.text()))
		if err != nil {
			return display.Panel{}, err
		}
		if value := secretText(answer); strings.Contains(value, "\n") {
			panel.Blocks = append(panel.Blocks, display.Block{Title: name.text(), File: &display.File{Name: name.text(), Content: value}})
		} else {
			short = append(short, fleet.Fact{Name: name.text(), Value: value, Copy: true})
		}
	}
	if short != nil {
		panel.Blocks = slices.Insert(panel.Blocks, 0, display.Block{Facts: short})
	}
	return panel, nil
}

// secretText opens the envelopes that a secret is known to come in, and gives anything else whole.
func secretText(answer []byte) string {
	var text string
	if json.Unmarshal(answer, &text) == nil {
		return text
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(answer, &object) == nil {
		for _, key := range []string{"data", "record", "value", "secret", "password", "token"} {
			if inner, ok := object[key]; ok && len(object) == 1 {
				return secretText(inner)
			}
		}
	}
	return strings.TrimSpace(string(answer))
}
