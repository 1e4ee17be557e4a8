package sim

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
)

// Start makes a simulator with a fleet for the teams.
func Start(o providers.SimOptions) (providers.Simulator, error) {
	options := Options{SimOptions: o}
	if o.MetadataDir != "" {
		var err error
		if options.Services, err = LoadServices(o.MetadataDir); err != nil {
			return nil, err
		}
	}
	return NewServer(options)
}

// Settings returns a connection's keys that offer every service served.
func (s *Server) Settings(url, dir string) (map[string]any, error) {
	file, err := filepath.Abs(filepath.Join(dir, "nubes-token"))
	if err != nil {
		return nil, err
	}
	var ids []int
	for _, service := range s.options.Services {
		ids = append(ids, service.ID())
	}
	return map[string]any{"url": url, "token": map[string]any{"file": file}, "services": ids}, os.WriteFile(file, []byte(Token+"\n"), 0o600)
}

// Rules gives a team the instances named "team-…" or "… (team)", and lets it create any.
func (s *Server) Rules(team string) (owns, creates []fleet.Rule) {
	return []fleet.Rule{{Name: team + "-*"}, {Name: "* (" + team + ")*"}}, []fleet.Rule{{}}
}

// Close does nothing: jobs advance as requests arrive, with no background work.
func (s *Server) Close() error { return nil }

var (
	purposes  = []string{"ru-prod", "Витрина", "ru-staging", "очередь заказов", "ru-edge", "Ёмкость для отчётов", "ru-batch"}
	freeSites = []string{"msk-a", "msk-b", "spb-a"}
)

func (s *Server) seed() {
	teams := s.options.Teams
	if len(teams) == 0 {
		teams = []string{"shared"}
	}
	for _, team := range teams {
		s.seedPrerequisites(team)
	}
	for i := range s.options.Clusters {
		team := teams[i%len(teams)]
		turn := i / len(teams)
		purpose := purposes[turn%len(purposes)]
		if turn >= len(purposes) {
			purpose = fmt.Sprintf("%s-%d", purpose, turn+1)
		}
		name := team + "-" + purpose
		if !strings.HasPrefix(purpose, "ru-") {
			name = fmt.Sprintf("%s (%s)", purpose, team)
		}
		in := s.seedInstance(name, team, turn)
		if team == teams[0] && s.options.Clusters >= 10 {
			s.seedEvent(in, turn)
		}
	}
}

// seedPrerequisites gives the team what the create forms refer to.
func (s *Server) seedPrerequisites(team string) {
	referred := []int{ServiceVDC, ServiceEdge}
	for _, site := range freeSites {
		s.addSite(team + "-" + site)
	}
	for _, service := range s.options.Services {
		for _, op := range service.operations {
			for _, top := range paramsOf(op) {
				for _, p := range append(top.members(), top) {
					if id := number(p["refSvcId"]); id > 0 && !slices.Contains(referred, id) {
						referred = append(referred, id)
						s.addRunning(id, fmt.Sprintf("%s-service-%d", team, id), nil)
					}
				}
			}
		}
	}
}

func (s *Server) seedInstance(name, team string, turn int) *Instance {
	// Most are of the first service; every fourth is of one of the others.
	service := s.options.Services[0].ID()
	if others := s.options.Services[1:]; turn%4 == 3 && len(others) > 0 {
		service = others[turn/4%len(others)].ID()
	}
	if service != ServiceShturval {
		return s.addExample(service, name, nil)
	}
	settings := object{"clusterName": fmt.Sprintf("%s-%d", team, turn+1), "groupName": "general",
		"controlPlaneCount": 3, "controlPlaneSizingDisk": 50,
		"workersCount": 3 + turn%3, "workersSizingDisk": 80, "workersSizingPolicy": SizingPolicies[1+turn%2]}
	if turn == 0 {
		settings["appVersion"] = "2.11.0"
	}
	settings["vdcUid"], settings["nsxtUid"] = s.addSite(fmt.Sprintf("%s-msk-%d", team, turn+1))
	return s.addExample(service, name, settings)
}

// seedEvent leaves the team's second instance changing, and its third with a create that failed.
func (s *Server) seedEvent(in *Instance, turn int) {
	op := &Operation{UID: newUID(), Instance: in.UID, Created: s.now()}
	switch {
	case turn == 1 && s.services[in.Service].operation("reconcile") != nil:
		op.Name = "reconcile"
		op.Slow = true
		s.submit(op, Succeeds)
	case turn == 2 && s.services[in.Service].operation("create") != nil:
		at := s.now().Add(-3 * time.Hour)
		*in = Instance{UID: in.UID, Service: in.Service, Name: in.Name, Status: notCreated, Created: at, Last: op.UID}
		*op = Operation{UID: op.UID, Instance: in.UID, Name: "create", Runs: 1, Created: at, Submitted: at, Started: at,
			Finished: at.Add(4 * time.Minute), Error: "в пуле нет свободных внешних адресов"}
	default:
		return
	}
	s.state.Operations[op.UID] = op
}

// seededUID gives the same options the same fleet.
func seededUID(service int, name string, position int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d/%s/%d", service, name, position))
	return formatUID(sum[:])
}
