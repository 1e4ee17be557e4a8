package sim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The values of explainedStatus.
const (
	notCreated = "not created"
	running    = "running"
	suspended  = "suspended"
	deleted    = "deleted"
)

const secretMask = "********"

// Instance is one deployment of a service.
type Instance struct {
	UID         string
	Service     int
	Name        string
	Description string
	Status      string
	Created     time.Time
	Suspended   time.Time `json:",omitzero"`
	Params      map[string]any
	Out         map[string]any
	Secrets     map[string]string
	Last        string // the uid of its latest operation
}

func (s *Server) listInstances(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	search := strings.ToLower(q.Get("search"))
	var found []*Instance
	for _, in := range s.state.Instances {
		switch {
		case q.Has("serviceId") && q.Get("serviceId") != strconv.Itoa(in.Service):
		case q.Has("isDeleted") && q.Get("isDeleted") != strconv.FormatBool(in.Status == deleted):
		case !s.behaviour.IgnoreSearch && !strings.Contains(strings.ToLower(in.Name), search):
		default:
			found = append(found, in)
		}
	}
	size := min(cmp.Or(max(number(q.Get("pageSize")), 0), 20), cmp.Or(s.behaviour.MaxPageSize, 100))
	from := min(min(max(number(q.Get("page"))-1, 0), len(found))*size, len(found))
	rows := []object{}
	for _, in := range found[from:min(from+size, len(found))] {
		row := object{
			"instanceUid": in.UID, "displayName": in.Name, "serviceId": in.Service, "svc": s.services[in.Service].title(),
			"explainedStatus": s.explain(in), "isDeleted": in.Status == deleted,
			"lastOperation": nil, "lastOperationUid": nil, "instanceConfigDtCreated": stamp(in.Created),
		}
		if last := s.state.Operations[in.Last]; last != nil {
			row["lastOperation"] = last.Name
			row["lastOperationUid"] = last.UID
		}
		rows = append(rows, project(r, row))
	}
	reply(w, http.StatusOK, object{"total": len(found), "results": rows})
}

func (s *Server) explain(in *Instance) string {
	if in.Status == notCreated && s.active[in.UID] != nil {
		return "creating"
	}
	return in.Status
}

func (s *Server) createInstance(w http.ResponseWriter, r *http.Request) {
	var body struct {
		ServiceID   int
		DisplayName string
		Descr       string
	}
	if !decodeBody(w, r, &body) {
		return
	}
	if _, known := s.services[body.ServiceID]; !known || body.DisplayName == "" {
		refuse(w, http.StatusBadRequest, Validation, "serviceId and displayName are required")
		return
	}
	if slices.ContainsFunc(s.state.Instances, func(in *Instance) bool {
		return in.Name == body.DisplayName && (in.Status != deleted || !s.behaviour.DeletedNamesFree)
	}) {
		refuse(w, http.StatusBadRequest, Validation, "displayName '"+body.DisplayName+"' is not unique")
		return
	}
	in := &Instance{
		UID:         newUID(),
		Service:     body.ServiceID,
		Name:        body.DisplayName,
		Description: body.Descr,
		Status:      notCreated,
		Created:     s.now(),
	}
	s.add(in)
	s.created(w, in.UID)
}

func (s *Server) getInstance(w http.ResponseWriter, r *http.Request, in *Instance) {
	job := s.active[in.UID]
	body := object{
		"instanceUid": in.UID, "displayName": in.Name, "descr": in.Description, "serviceId": in.Service,
		"explainedStatus": s.explain(in), "isCreated": in.Status != notCreated, "isDeleted": in.Status == deleted,
		"operationIsPending": job != nil && job.Started.IsZero(), "operationIsInProgress": job != nil && !job.Started.IsZero(),
		"availableOperations": s.available(in), "state": nil,
	}
	if s.behaviour.OmitIsCreated {
		delete(body, "isCreated")
	}
	if in.Status != notCreated {
		names := []string{}
		for name := range in.Secrets {
			names = append(names, name)
		}
		slices.Sort(names)
		body["state"] = object{"params": s.shownParams(in), "out": in.Out,
			"vault": object{"url": "https://vault.example", "userPath": "instances/" + in.UID, "fields": names}}
	}
	reply(w, http.StatusOK, object{"instance": project(r, body)})
}

// shownParams masks sensitive values and, as the real API can, hands UUIDs back in upper case.
func (s *Server) shownParams(in *Instance) object {
	shown := clone(in.Params)
	for _, op := range s.services[in.Service].operations {
		walk(paramsOf(op), shown, func(p param, holder object) {
			if value := text(holder[p.code()]); p.is("isSensitive") {
				holder[p.code()] = secretMask
			} else if uuidPattern.MatchString(value) {
				holder[p.code()] = strings.ToUpper(value)
			}
		})
	}
	if s.behaviour.StateAsText {
		for code, value := range shown {
			shown[code] = text(value)
		}
	}
	return shown
}

func (s *Server) available(in *Instance) []object {
	offered := []object{}
	for _, op := range objects(s.services[in.Service].svc["operations"]) {
		if applies(text(op["operation"]), in.Status) {
			offered = append(offered, op)
		}
	}
	return offered
}

func applies(operation, status string) bool {
	switch operation {
	case "create":
		return status == notCreated
	case "resume":
		return status == suspended
	case "delete":
		return status == running || status == suspended
	}
	return status == running
}

func (s *Server) deleteInstance(w http.ResponseWriter, _ *http.Request, in *Instance) {
	if in.Status != notCreated || s.state.Operations[in.Last] != nil {
		refuse(w, http.StatusUnprocessableEntity, Validation, "Instance deletion disabled when having state")
		return
	}
	in.Status = deleted
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) getSecret(w http.ResponseWriter, r *http.Request, in *Instance) {
	value, ok := in.Secrets[r.PathValue("name")]
	switch {
	case !ok:
		s.unknown(w)
	case s.behaviour.SecretsInObject:
		reply(w, http.StatusOK, object{"data": object{"value": value}})
	default:
		reply(w, http.StatusOK, value)
	}
}

func clone[T any](v T) T {
	var copied T
	data, _ := json.Marshal(v)
	_ = json.Unmarshal(data, &copied)
	return copied
}
