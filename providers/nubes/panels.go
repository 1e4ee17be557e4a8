package nubes

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/providers"
)

const (
	panelSettings = "settings"
	panelSecrets  = "secrets"
	maxSecrets    = 50
)

func (p *provider) Panels(cluster *fleet.Detail) []fleet.PanelRef {
	if cluster == nil {
		return nil
	}
	secrets := fleet.PanelRef{Name: panelSecrets, Title: "Secrets", Secret: true}
	if !privateOf(cluster).HasSecrets {
		secrets.Unavailable = "Nubes keeps no secrets for this instance."
	}
	return []fleet.PanelRef{{Name: panelSettings, Title: "Settings", Sensitive: true}, secrets}
}

func (p *provider) Panel(ctx context.Context, request providers.Request) (fleet.Panel, error) {
	if request.Cluster == nil || request.Name != panelSettings && request.Name != panelSecrets {
		return fleet.Panel{}, fleet.ErrNotFound
	}
	in, err := p.liveInstance(ctx, request.Cluster.UID)
	if err != nil {
		return fleet.Panel{}, err
	}
	if request.Name == panelSecrets {
		return p.secretsPanel(ctx, in)
	}
	return p.settingsPanel(ctx, in)
}

func (p *provider) settingsPanel(ctx context.Context, in instance) (fleet.Panel, error) {
	service := in.Service.integer()
	described, err := p.describeSettings(ctx, service)
	if err != nil {
		return fleet.Panel{}, err
	}
	block := func(title string, values map[string]any) fleet.Block {
		table := &fleet.Table{Columns: []string{"Name", "Value", "Code in Nubes"}, Empty: "Nubes reports none for this instance."}
		leaves(values, nil, func(path []string, value any) {
			text, labels := "", make([]string, len(path))
			for i, code := range path {
				labels[i] = labelOf(service, code, described[code])
				if described[code].isSecret() || secretCode.MatchString(code) {
					value = form.Mask
				}
				text = showSetting(service, described[code], value)
			}
			table.Rows = append(table.Rows, fleet.Row{Cells: []fleet.Cell{{Text: strings.Join(labels, " › ")}, {Text: text}, {Text: strings.Join(path, ".")}}})
		})
		return fleet.Block{Title: title, Table: table}
	}
	return fleet.Panel{Title: "Settings", Blocks: []fleet.Block{block("Parameters", in.State.Params), block("Outputs", in.State.Out)}}, nil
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
	switch items, isList := value.([]any); {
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

func (p *provider) secretsPanel(ctx context.Context, in instance) (fleet.Panel, error) {
	names := in.State.Vault.Fields
	if len(names) > maxSecrets {
		return fleet.Panel{}, fleet.Errorf(fleet.Conflict, "The instance has more than %d secrets. Read them in Nubes.", maxSecrets)
	}
	var short []fleet.Fact
	panel := fleet.Panel{Title: "Secrets"}
	for _, name := range names {
		if strings.Trim(name.text(), ".") == "" {
			continue // it would name another path
		}
		answer, err := p.api.read(ctx, "/instances/"+in.UID+"/vault/"+url.PathEscape(name.text()))
		if err != nil {
			return fleet.Panel{}, err
		}
		if value := secretText(answer); strings.Contains(value, "\n") {
			panel.Blocks = append(panel.Blocks, fleet.Block{Title: name.text(), File: &fleet.File{Name: name.text(), Content: value}})
		} else {
			short = append(short, fleet.Fact{Name: name.text(), Value: value, Copy: true})
		}
	}
	if short != nil {
		panel.Blocks = slices.Insert(panel.Blocks, 0, fleet.Block{Facts: short})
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
