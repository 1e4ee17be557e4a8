package store

import (
	"context"

	"example.com/watchbill/internal/fleet"
)

// Presets lists a team's presets for one action of a connection, by name.
func (q Queries) Presets(ctx context.Context, team, connection, action string) ([]fleet.Preset, error) {
	return all(ctx, q.main, document[fleet.Preset],
		`SELECT preset FROM presets WHERE (team, connection, action) = (?, ?, ?) ORDER BY name`, team, connection, action)
}

// AddPreset stores a preset, and reports false if the team has one of that name already.
func (tx *Tx) AddPreset(ctx context.Context, team, connection, action string, preset fleet.Preset) (bool, error) {
	added, err := tx.main.exec(ctx, `INSERT OR IGNORE INTO presets VALUES (?, ?, ?, ?, ?, ?)`,
		preset.ID, team, connection, action, fold(preset.Name), toJSON(preset))
	return added > 0, err
}

// RemovePreset deletes one of the team's presets and returns it.
func (tx *Tx) RemovePreset(ctx context.Context, team, id string) (fleet.Preset, error) {
	return one(ctx, tx.main, document[fleet.Preset], `DELETE FROM presets WHERE id = ? AND team = ? RETURNING preset`, id, team)
}
