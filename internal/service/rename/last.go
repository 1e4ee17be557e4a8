package rename

import (
	"context"
	"strings"

	"example.com/watchbill/store"
)

const (
	// lastSetting holds the Config of the last start.
	lastSetting = "names"
	// outlineSetting is the audit log's copy of the last config, by paths such as "teams/payments/title".
	outlineSetting = "config_outline"
)

// lastConfig falls back on the outline, which is all that the first release recorded.
func lastConfig(ctx context.Context, q store.Queries) (Config, error) {
	var last *Config
	if err := q.Setting(ctx, lastSetting, &last); err != nil {
		return Config{}, err
	}
	if last != nil {
		return *last, nil
	}
	var outline map[string]string
	var config Config
	err := q.Setting(ctx, outlineSetting, &outline)
	for path := range outline {
		section, rest, _ := strings.Cut(path, "/")
		name, _, _ := strings.Cut(rest, "/")
		switch section {
		case "teams":
			config.Teams.Present = append(config.Teams.Present, name)
		case "connections":
			config.Connections.Present = append(config.Connections.Present, name)
		}
	}
	return config, err
}
