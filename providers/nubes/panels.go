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
	s, err := p.api.service(ctx, in.Service.integer())
	if err != nil {
		return fleet.Panel{}, err
	}
	described := map[string]param{}
	for _, op := range s.Operations {
		if op.Name != opCreate && op.Name != opModify {
			continue
		}
		params, err := p.api.params(ctx, op)
		if err != nil {
			return fleet.Panel{}, err
		}
		for _, top := range params {
			for _, each := range append(slices.Clip(top.Members), top) {
				if !described[each.Code].isSecret() {
					described[each.Code] = each
				}
			}
		}
	}
	facts := func(values map[string]any) (facts []fleet.Fact) {
		leaves(values, nil, func(path []string, value any) {
			text, labels := redact(jsonText(lowerUUIDs(value))), make([]string, len(path))
			if _, isList := value.([]any); isList {
				text = redact(strings.Join(scalar(jsonText(value)).items(), ", "))
			}
			for i, code := range path {
				if labels[i] = labelOf(s.ID, code, described[code]); described[code].isSecret() || secretCode.MatchString(code) {
					text = form.Mask
				}
			}
			if text == "" && len(path) > 0 && accessListCode.MatchString(path[len(path)-1]) {
				text = "Everyone"
			}
			facts = append(facts, fleet.Fact{Name: strings.Join(labels, " › "), Value: text})
		})
		return facts
	}
	panel := fleet.Panel{Title: "Settings", Blocks: []fleet.Block{{Text: "Nubes reports no settings for this instance."}}}
	if settings := facts(in.State.Params); settings != nil {
		panel.Blocks[0] = fleet.Block{Facts: settings}
	}
	if outputs := facts(in.State.Out); outputs != nil {
		panel.Blocks = append(panel.Blocks, fleet.Block{Title: "Outputs", Facts: outputs})
	}
	return panel, nil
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
