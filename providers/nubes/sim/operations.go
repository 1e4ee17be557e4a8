package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Operation is a draft or, once submitted, a job.
type Operation struct {
	UID      string
	Instance string
	Name     string
	Values   []Value
	Runs     int // how often it has been submitted
	Fate     Fate
	FollowUp bool // Nubes started it, not a client
	Slow     bool // its stages take slowdown times as long

	Created                      time.Time
	Submitted, Started, Finished time.Time `json:",omitzero"`
	Stages                       []Stage
	Error                        string
}

// Value is one parameter of a draft, as it was sent.
type Value struct {
	ID   int
	Code string
	Text string
}

// Stage is a part of a job.
type Stage struct {
	UID, Name         string
	Started, Finished time.Time `json:",omitzero"`
	Failed            bool
}

func (s *Server) definition(op *Operation) object {
	return s.services[s.byUID[op.Instance].Service].operation(op.Name)
}

func (s *Server) createOperation(w http.ResponseWriter, r *http.Request) {
	var body struct {
		InstanceUID    string
		Operation      string
		SvcOperationID int
	}
	if !decodeBody(w, r, &body) {
		return
	}
	in := s.byUID[strings.ToLower(body.InstanceUID)]
	if body.Operation == "" {
		refuse(w, http.StatusInternalServerError, ServerFault, "key [OPERATION] doesn't exist")
		return
	}
	if in == nil {
		s.unknown(w)
		return
	}
	definition := s.services[in.Service].operation(body.Operation)
	if definition == nil || !applies(body.Operation, in.Status) ||
		body.SvcOperationID != 0 && body.SvcOperationID != number(definition["svcOperationId"]) {
		refuse(w, http.StatusBadRequest, Validation, "Операция '"+body.Operation+"' недоступна для экземпляра")
		return
	}
	op := &Operation{UID: newUID(), Instance: in.UID, Name: body.Operation, Created: s.now()}
	s.state.Operations[op.UID] = op
	if s.behaviour.DraftsAreLast {
		in.Last = op.UID
	}
	s.created(w, op.UID)
}

func (s *Server) getOperation(w http.ResponseWriter, r *http.Request, op *Operation) {
	in := s.byUID[op.Instance]
	definition := s.definition(op)
	accepted := op.Runs > 0 && op.Fate != IsRefused
	body := object{
		"instanceOperationUid": op.UID, "instanceUid": in.UID, "operation": op.Name, "svcOperationId": definition["svcOperationId"],
		"serviceId": in.Service, "svc": s.services[in.Service].title(), "displayName": in.Name,
		"dtCreated": stamp(op.Created), "dtSubmit": stamp(op.Submitted), "dtStart": stamp(op.Started), "dtFinish": stamp(op.Finished),
		"isPending": accepted && op.Started.IsZero(), "isInProgress": !op.Started.IsZero() && op.Finished.IsZero(),
		"submitResult": nil, "duration": s.duration(op.Started, op.Finished),
		"isSuccessful": verdict(op.Finished, op.Error != ""), "errorLog": escaped(op.Error),
	}
	if accepted {
		body["submitResult"] = "201"
	} else if op.Runs > 0 {
		body["submitResult"] = "503"
	}
	stages := []object{}
	for _, stage := range op.Stages {
		stages = append(stages, object{
			"instanceOperationStageUid": stage.UID,
			"stage":                     stage.Name,
			"stageMsg":                  nil,
			"isSuccessful":              verdict(stage.Finished, stage.Failed),
			"dtStart":                   stamp(stage.Started),
			"dtFinish":                  stamp(stage.Finished),
			"duration":                  s.duration(stage.Started, stage.Finished),
		})
	}
	body["stages"] = stages
	if strings.Contains(r.URL.Query().Get("fields"), "cfsParams") {
		body["cfsParams"] = s.shownDefinition(definition, true)["cfsParams"]
	}
	reply(w, http.StatusOK, object{"instanceOperation": project(r, body)})
}

func verdict(finished time.Time, failed bool) any {
	if finished.IsZero() {
		return nil
	}
	return !failed
}

func (s *Server) duration(from, to time.Time) any {
	if from.IsZero() {
		return nil
	}
	if to.IsZero() {
		to = s.now()
	}
	return to.Sub(from).Seconds()
}

func (s *Server) setValue(w http.ResponseWriter, r *http.Request) {
	var body struct {
		InstanceOperationUID   string
		SvcOperationCfsParamID int
		ParamValue             string
	}
	if !decodeBody(w, r, &body) {
		return
	}
	op := s.state.Operations[strings.ToLower(body.InstanceOperationUID)]
	if op == nil {
		s.unknown(w)
		return
	}
	params := paramsOf(s.definition(op))
	i := slices.IndexFunc(params, func(p param) bool { return p.id() == body.SvcOperationCfsParamID })
	var err error
	switch {
	case op.Runs > 0:
		err = fmt.Errorf("операция %s уже запущена", op.UID)
	case i < 0:
		err = fmt.Errorf("у операции %s нет параметра %d", op.Name, body.SvcOperationCfsParamID)
	case !s.behaviour.SecondValueStacks && slices.ContainsFunc(op.Values, func(v Value) bool { return v.ID == params[i].id() }):
		err = fmt.Errorf("value of %s is not unique", params[i].code())
	default:
		_, err = params[i].decode(body.ParamValue)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, Validation, err.Error())
		return
	}
	op.Values = append(op.Values, Value{ID: params[i].id(), Code: params[i].code(), Text: body.ParamValue})
	s.created(w, newUID())
}

func (s *Server) listValues(w http.ResponseWriter, r *http.Request) {
	op := s.state.Operations[strings.ToLower(r.URL.Query().Get("instanceOperationUid"))]
	if op == nil {
		s.unknown(w)
		return
	}
	rows := []object{}
	for _, v := range op.Values {
		if slices.ContainsFunc(paramsOf(s.definition(op)), func(p param) bool { return p.id() == v.ID && p.is("isSensitive") }) {
			v.Text = secretMask
		}
		rows = append(rows, object{"svcOperationCfsParamId": v.ID, "svcOperationCfsParam": v.Code, "paramValue": v.Text})
	}
	reply(w, http.StatusOK, object{"results": rows})
}

// decodeValues returns a draft's values by code, or why they do not make a whole request.
func (s *Server) decodeValues(op *Operation) (object, error) {
	params := paramsOf(s.definition(op))
	values := object{}
	for _, p := range params {
		for _, v := range op.Values {
			if v.ID != p.id() {
				continue
			}
			if _, twice := values[p.code()]; twice {
				return nil, fmt.Errorf("параметр %s указан дважды", p.code())
			}
			values[p.code()], _ = p.decode(v.Text)
		}
	}
	for _, p := range params {
		if p.needed(values) && text(values[p.code()]) == "" {
			return nil, fmt.Errorf("не указан обязательный параметр %s", p.code())
		}
	}
	return values, nil
}

func (s *Server) validate(w http.ResponseWriter, _ *http.Request, op *Operation) {
	if _, err := s.decodeValues(op); err != nil {
		refuse(w, http.StatusBadRequest, Validation, err.Error())
		return
	}
	reply(w, http.StatusOK, object{})
}

func (s *Server) run(w http.ResponseWriter, _ *http.Request, op *Operation) {
	switch {
	case s.active[op.Instance] != nil:
		refuse(w, http.StatusUnprocessableEntity, Validation, "Concurrent operations are not supported")
		return
	case op.Runs > 0 && !s.behaviour.RunAgain:
		refuse(w, http.StatusUnprocessableEntity, Validation, "Операция уже выполнена")
		return
	}
	s.submit(op, s.behaviour.Fate)
	if s.behaviour.RunNamesAnother {
		w.Header().Set("Location", "./"+newUID())
	}
	w.WriteHeader(http.StatusCreated)
}
