package providers

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/platform/disk"
)

// Simulator is a vendor's server in miniature. Each sim package exports
// `func Start(providers.SimOptions) (providers.Simulator, error)`.
type Simulator interface {
	http.Handler
	// Settings returns the connection's own config keys for reaching the simulator at url.
	// It writes the files that they name, such as credentials, into dir, by absolute path.
	Settings(url, dir string) (map[string]any, error)
	// Rules says what the team owns here and where it may create. Connection is left empty.
	Rules(team string) (owns, creates []fleet.Rule)
	// Close stops its background work.
	Close() error
}

// Breaker is a simulator in which members can be made to fail, so that repairs are raised.
type Breaker interface {
	// Break fails one of the team's gated members, or all in one zone, and says which in a sentence.
	Break(team string, wholeZone bool) (string, error)
}

// SimOptions says what a simulator starts with.
type SimOptions struct {
	// Clusters are spread over Teams, with believable names; the same options give the same fleet.
	// From ten clusters up, one of the first team's is in trouble and one is changing.
	Teams    []string
	Clusters int
	// MetadataDir holds engine options or service definitions, one JSON file each, to serve instead of its own.
	MetadataDir string
	// StateFile, if set, is saved before each write is answered and read at the start, so
	// that the simulator outlives a killed process as a real provider would.
	StateFile string
	// Pace is how long one stage of upstream work takes.
	Pace time.Duration
}

// SaveState replaces the state file in one step.
func (o SimOptions) SaveState(state any) error {
	if o.StateFile == "" {
		return nil
	}
	encoded, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return disk.Write(o.StateFile, encoded)
}

// LoadState reads the state file, and reports whether there was one.
func (o SimOptions) LoadState(state any) (bool, error) {
	encoded, err := os.ReadFile(o.StateFile)
	if o.StateFile == "" || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, json.Unmarshal(encoded, state)
}
