package sim

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"time"
)

// suspendedHold is how long a suspended instance must wait before it can be deleted.
const suspendedHold = 14 * 24 * time.Hour

// slowdown keeps the seeded job running long enough to be seen in the demo.
const slowdown = 100

var stageNames = map[string][]string{
	"create":  {"Проверка параметров", "Создание виртуальных машин", "Установка компонентов", "Публикация адресов"},
	"modify":  {"Проверка параметров", "Применение конфигурации", "Ожидание готовности"},
	"delete":  {"Удаление виртуальных машин", "Освобождение адресов"},
	"suspend": {"Подготовка", "Остановка виртуальных машин"},
	"resume":  {"Запуск виртуальных машин", "Ожидание готовности"},
}

func stagesOf(operation string) []string {
	if names, ok := stageNames[operation]; ok {
		return names
	}
	return []string{"Подготовка", "Выполнение"}
}

func (s *Server) submit(op *Operation, fate Fate) {
	*op = Operation{UID: op.UID, Instance: op.Instance, Name: op.Name, Values: op.Values, Created: op.Created,
		Runs: op.Runs + 1, Fate: fate, Slow: op.Slow, Submitted: s.now()}
	s.byUID[op.Instance].Last = op.UID
	if fate != IsRefused {
		s.active[op.Instance] = op
	}
}

// advance moves each job to where the clock has brought it, and reports
// whether one ended. A job waits one pace in the queue and one in each stage.
func (s *Server) advance() (ended bool) {
	for _, op := range s.active {
		for op.Fate != StaysPending && op.Finished.IsZero() {
			paces := len(op.Stages) + 1
			if op.Slow {
				paces += len(op.Stages) * (slowdown - 1)
			}
			due := op.Submitted.Add(time.Duration(paces) * s.options.Pace)
			if s.now().Before(due) {
				break
			}
			s.nextStage(op, due)
		}
		if !op.Finished.IsZero() {
			delete(s.active, op.Instance)
			ended = true
		}
	}
	return ended
}

func (s *Server) nextStage(op *Operation, at time.Time) {
	names := stagesOf(op.Name)
	done := len(op.Stages)
	if done == 0 {
		op.Started = at
	} else {
		op.Stages[done-1].Finished = at
	}
	var err error
	switch {
	case op.Fate == FailsAStage && done == 2:
		err = errors.New("превышена квота 'vCPU' виртуального дата-центра")
	case done < len(names):
		op.Stages = append(op.Stages, Stage{UID: newUID(), Name: names[done], Started: at})
		return
	case op.Fate != HasNoEffect:
		err = s.apply(op, at)
	}
	op.Finished = at
	if err != nil {
		op.Error, op.Stages[done-1].Failed = err.Error(), true
	}
}

// apply has the effect of a job that ran to its end.
func (s *Server) apply(op *Operation, at time.Time) error {
	in := s.byUID[op.Instance]
	values, err := s.decodeValues(op)
	if err != nil {
		return err
	}
	if !applies(op.Name, in.Status) {
		return fmt.Errorf("операция %s недоступна в состоянии '%s'", op.Name, in.Status)
	}
	switch op.Name {
	case "create":
		if err := s.checkPlacement(in, values); err != nil {
			return err
		}
		s.bringUp(in, values)
	case "modify":
		if err := checkWorkerGroups(values); err != nil {
			return err
		}
		s.resetModifiable(in)
		maps.Copy(in.Params, values)
	case "suspend":
		in.Status = suspended
		in.Suspended = at
	case "resume":
		in.Status = running
	case "update_secrets":
		in.Secrets = newSecrets(in)
	case "delete":
		return s.remove(in, at)
	}
	return nil
}

// resetModifiable puts back the default of all that modify can carry, which is
// what the real API may do to a parameter that a request leaves out.
func (s *Server) resetModifiable(in *Instance) {
	service := s.services[in.Service]
	for _, p := range paramsOf(service.operation("modify")) {
		delete(in.Params, p.code())
		for _, original := range paramsOf(service.operation("create")) {
			if original.code() != p.code() || text(original["defaultValue"]) == "" {
				continue
			}
			if value, err := original.decode(text(original["defaultValue"])); err == nil {
				in.Params[p.code()] = value
			}
		}
	}
}

func (s *Server) bringUp(in *Instance, values object) {
	in.Secrets = newSecrets(in)
	in.Status = running
	in.Params = values
	s.state.Addresses++
	host := 10 + 2*(s.state.Addresses%120)
	in.Out = object{"address": fmt.Sprintf("192.0.2.%d", host)}
	if in.Service == ServiceShturval {
		in.Out = object{"kubernetesApiAddress": in.Out["address"], "ingressAddress": fmt.Sprintf("192.0.2.%d", host+1)}
	}
}

func newSecrets(in *Instance) map[string]string {
	if in.Service == ServiceShturval {
		return map[string]string{
			"adminPassword": rand.Text(),
			"kubeconfig":    "apiVersion: v1\nkind: Config\nusers:\n- name: admin\n  user:\n    token: " + rand.Text() + "\n",
		}
	}
	return map[string]string{"password": rand.Text()}
}

func (s *Server) remove(in *Instance, at time.Time) error {
	if in.Status == suspended && at.Sub(in.Suspended) < suspendedHold {
		return errors.New("приостановленную услугу можно удалить только через 14 дней")
	}
	if user := s.userOf(in.UID, 0); user != nil {
		return fmt.Errorf("от услуги зависит экземпляр '%s'", user.Name)
	}
	in.Status = deleted
	in.Secrets = nil
	if s.behaviour.DeleteFollowUp {
		followUp := &Operation{UID: newUID(), Instance: in.UID, Name: "delete", Runs: 1, FollowUp: true,
			Created: at, Submitted: at, Started: at, Finished: at, Error: "Услуга удалена"}
		s.state.Operations[followUp.UID] = followUp
		in.Last = followUp.UID
	}
	return nil
}

// userOf finds a live instance whose parameters name uid, of one service or (0) of any.
func (s *Server) userOf(uid string, service int) *Instance {
	for _, in := range s.state.Instances {
		if in.Status == deleted || service != 0 && in.Service != service {
			continue
		}
		uses := false
		walk(paramsOf(s.services[in.Service].operation("create")), in.Params, func(p param, holder object) {
			uses = uses || holder[p.code()] == uid
		})
		if uses {
			return in
		}
	}
	return nil
}

// checkPlacement compares UUIDs exactly, as the real create does.
func (s *Server) checkPlacement(in *Instance, values object) error {
	var err error
	named := map[string]string{}
	walk(paramsOf(s.services[in.Service].operation("create")), values, func(p param, holder object) {
		named[p.code()] = text(holder[p.code()])
		uids, isList := holder[p.code()].([]any)
		if !isList {
			uids = []any{holder[p.code()]}
		}
		for _, uid := range uids {
			if service := number(p["refSvcId"]); service > 0 && !s.isRunning(text(uid), service) {
				err = fmt.Errorf("экземпляр %s для параметра %s не найден", uid, p.code())
			}
		}
	})
	vdc, edge := named["vdcUid"], named["nsxtUid"]
	if err != nil || in.Service != ServiceShturval || vdc == "" || edge == "" {
		return err
	}
	if !s.isRunning(vdc, ServiceVDC) || !s.isRunning(edge, ServiceEdge) || s.byUID[edge].Params["vdcUid"] != vdc {
		return fmt.Errorf("шлюз Edge %s не находится в vDC %s", edge, vdc)
	}
	if other := s.userOf(vdc, ServiceShturval); other != nil {
		return errors.New("в этом vDC уже есть кластер")
	}
	return checkWorkerGroups(values)
}

func (s *Server) isRunning(uid string, service int) bool {
	in := s.byUID[uid]
	return in != nil && in.Service == service && in.Status == running
}

func checkWorkerGroups(values object) error {
	seen := map[string]bool{}
	for _, group := range objects(values["workerConfiguration"]) {
		name := text(group["groupName"])
		if seen[name] {
			return fmt.Errorf("имя группы '%s' повторяется", name)
		}
		seen[name] = true
		low, high := number(group["autoscaleMin"]), number(group["autoscaleMax"])
		if group["autoscale"] == true && (low < 1 || low > high) {
			return fmt.Errorf("неверные границы автомасштабирования группы '%s'", name)
		}
	}
	return nil
}
