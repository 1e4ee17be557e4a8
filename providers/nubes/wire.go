package nubes

import (
	"encoding/json"
	"strings"

	"example.com/watchbill/internal/model/fleet"
)

// The operations whose meaning is known. A service may have any others.
const (
	opCreate        = "create"
	opModify        = "modify"
	opDelete        = "delete"
	opSuspend       = "suspend"
	opResume        = "resume"
	opReconcile     = "reconcile"
	opUpdateSecrets = "update_secrets"
)

// The values of explainedStatus that can be relied on.
const (
	statusRunning    = "running"
	statusSuspended  = "suspended"
	statusNotCreated = "not created"
	statusDeleted    = "deleted"
)

// listed is an instance as the list shows it.
type listed struct {
	UID     string `json:"instanceUid"`
	Name    scalar `json:"displayName"`
	Service scalar `json:"serviceId"`
	Status  scalar `json:"explainedStatus"`
	Deleted scalar `json:"isDeleted"`
	LastJob scalar `json:"lastOperationUid"`
	Created scalar `json:"instanceConfigDtCreated"`
}

func (l listed) is(status string) bool { return strings.EqualFold(l.Status.text(), status) }

// isNamed allows for the API escaping names, or not.
func (l listed) isNamed(name string) bool { return l.Name.text() == name || string(l.Name) == name }

func (l listed) isDeleted() bool { return l.Deleted.isTrue() || l.is(statusDeleted) }

func (l listed) identity() fleet.Identity { return fleet.Identity{UID: l.UID, Name: l.Name.text()} }

// instance is one deployment of a service.
type instance struct {
	listed
	Description scalar         `json:"descr"`
	Pending     scalar         `json:"operationIsPending"`
	InProgress  scalar         `json:"operationIsInProgress"`
	Available   []operationRef `json:"availableOperations"`
	State       struct {
		Params, Out looseObject
		Vault       struct{ Fields []scalar }
	}
}

func (in instance) isBusy() bool { return in.Pending.isTrue() || in.InProgress.isTrue() }

// looseObject is a JSON object, also one given as a string of JSON; anything else leaves it nil.
type looseObject map[string]any

func (o *looseObject) UnmarshalJSON(data []byte) error {
	var value any
	err := json.Unmarshal(data, &value)
	*o, _ = unpack(value).(map[string]any)
	return err
}

// job is an instance operation: a draft, or one that was run.
type job struct {
	Operation    scalar
	DtSubmit     scalar
	SubmitResult scalar
	DtStart      scalar
	DtFinish     scalar
	IsSuccessful scalar
	ErrorLog     scalar
	UpdaterLogin scalar
	Stages       []struct{ Stage, StageMsg, IsSuccessful, DtStart, DtFinish scalar }
}

// wasSent looks at the times, since the pending and in-progress flags can both miss a run.
func (j job) wasSent() bool {
	return j.DtSubmit.isSet() || j.SubmitResult.isSet() || j.DtStart.isSet() || j.DtFinish.isSet()
}

func (j job) wasRefused() bool {
	return !j.DtFinish.isSet() && j.SubmitResult.isSet() && j.SubmitResult != "200" && j.SubmitResult != "201"
}
