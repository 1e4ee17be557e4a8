package change

import (
	"context"
	"strings"
	"unicode/utf8"

	"example.com/watchbill/internal/fleet"
	"example.com/watchbill/internal/form"
	"example.com/watchbill/store"
)

const (
	maxPresets    = 100
	maxPresetName = 80
)

// Presets lists the team's saved forms for an action.
func (s *Service) Presets(ctx context.Context, scope fleet.Scope, id fleet.ActionID) ([]fleet.Preset, error) {
	sub, err := s.locate(ctx, scope, fleet.Change, id.Target())
	if err != nil {
		return nil, err
	}
	return s.store.Presets(ctx, sub.team, sub.Connection, sub.Action)
}

// SavePreset keeps a form's values for the team, without secrets. The form need not be complete.
func (s *Service) SavePreset(ctx context.Context, caller fleet.Caller, id fleet.ActionID, name string, values form.Values) (fleet.Preset, error) {
	filled, err := s.Form(ctx, caller.Scope, id, values)
	if err != nil {
		return fleet.Preset{}, err
	}
	preset := fleet.Preset{ID: fleet.NewID(), Name: strings.TrimSpace(name), Values: filled.Root.EditsWithoutSecrets()}
	if length := utf8.RuneCountInString(preset.Name); length == 0 || length > maxPresetName {
		return preset, fleet.Invalidf("/preset", "Give the preset a name of at most %d characters.", maxPresetName)
	}
	return preset, s.store.Write(ctx, func(tx *store.Tx) error {
		others, err := tx.Presets(ctx, filled.Team, filled.Connection, filled.Action.Name)
		if err != nil {
			return err
		}
		if len(others) >= maxPresets {
			return fleet.Invalidf("/preset", "A form has at most %d presets. Delete one first.", maxPresets)
		}
		isAdded, err := tx.AddPreset(ctx, filled.Team, filled.Connection, filled.Action.Name, preset)
		if err != nil {
			return err
		}
		if !isAdded {
			return fleet.Invalidf("/preset", "Your team has a preset of that name. Choose another, or delete it first.")
		}
		return auditPreset(ctx, tx, caller, "preset.save", "Saved", filled.Team, preset)
	})
}

// DeletePreset removes one of the team's presets for an action.
func (s *Service) DeletePreset(ctx context.Context, caller fleet.Caller, id fleet.ActionID, presetID string) error {
	sub, err := s.locate(ctx, caller.Scope, fleet.Change, id.Target())
	if err != nil {
		return err
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		preset, err := tx.RemovePreset(ctx, sub.team, presetID)
		if err != nil {
			return err
		}
		return auditPreset(ctx, tx, caller, "preset.delete", "Deleted", sub.team, preset)
	})
}

func auditPreset(ctx context.Context, tx *store.Tx, caller fleet.Caller, action, did, team string, preset fleet.Preset) error {
	return tx.Audit(ctx, fleet.AuditEntry{
		Actor: caller.Actor, Action: action, Team: team, Object: preset.ID, Summary: did + " the preset “" + preset.Name + "”.",
	})
}
