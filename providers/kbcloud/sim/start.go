package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
)

// minFleetWithIncidents is the size of fleet from which one database has a failed instance and one is changing.
const minFleetWithIncidents = 10

// Start gives a populated simulator. Its value is a *Server.
func Start(options providers.SimOptions) (providers.Simulator, error) {
	s, err := New(Options{MetadataDir: options.MetadataDir, StateFile: options.StateFile, Pace: options.Pace})
	if err != nil {
		return nil, err
	}
	if len(s.databases) > 0 {
		return s, nil
	}
	if err := s.Populate(options.Teams, options.Clusters); err != nil || options.Clusters < minFleetWithIncidents {
		return s, err
	}
	if _, err := s.Break(s.databases[0].Project, false); err != nil {
		return nil, err
	}
	// An engine that offers no restart leaves this one idle.
	busy := s.databases[len(s.databases)-1]
	_ = s.commit(entry{Slow: true, Write: &Write{
		Method: http.MethodPost, URL: "/api/v1/organizations/" + Organization + "/clusters/" + busy.Name + "/restart",
		Body: fmt.Appendf(nil, `{"component":%q}`, busy.Components[0].Type), Operator: "Database on-call",
	}})
	return s, nil
}

// Settings returns a connection's keys, and writes the API key's two files.
func (s *Server) Settings(url, dir string) (map[string]any, error) {
	settings := map[string]any{"url": url, "organization": Organization}
	for key, secret := range map[string]string{"access_key": AccessKey, "secret_key": SecretKey} {
		file, err := filepath.Abs(filepath.Join(dir, "kbcloud_"+key))
		if err = cmp.Or(err, os.WriteFile(file, []byte(secret+"\n"), 0o600)); err != nil {
			return nil, err
		}
		settings[key] = map[string]any{"file": file}
	}
	return settings, nil
}

// Rules gives a team the project of its name.
func (s *Server) Rules(team string) (owns, creates []fleet.Rule) {
	return []fleet.Rule{{Project: team}}, []fleet.Rule{{Project: team}}
}

// Break fails a replica of one of the team's running databases, or all of that database's instances in one zone.
func (s *Server) Break(team string, wholeZone bool) (string, error) {
	name, zone, victims := s.victims(team, wholeZone)
	for _, victim := range victims {
		if err := s.BreakInstance(name, victim, false); err != nil {
			return "", err
		}
	}
	switch {
	case len(victims) == 0:
		return "", apperr.Errorf(apperr.Conflict, "The team %s has no running database left to break.", team)
	case wholeZone:
		return fmt.Sprintf("Every instance of %s in %s has failed.", name, zone), nil
	}
	return fmt.Sprintf("The instance %s has failed.", victims[0]), nil
}

// victims picks the first database's last instance, or else the zone of one database that holds the most instances.
func (s *Server) victims(team string, wholeZone bool) (database, zone string, names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance(clock(), false)
	for _, db := range s.databases {
		if !db.live() || db.Project != team || db.Status != running {
			continue
		}
		if main := db.Components[0].instances; !wholeZone && len(main) > 0 {
			return db.Name, "", []string{main[len(main)-1].name}
		}
		byZone := map[string][]string{}
		for _, c := range db.Components {
			for _, in := range c.instances {
				byZone[in.zone] = append(byZone[in.zone], in.name)
				if len(byZone[in.zone]) > len(names) {
					database, zone, names = db.Name, in.zone, byZone[in.zone]
				}
			}
		}
	}
	return database, zone, names
}
