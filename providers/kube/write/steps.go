// Package write describes a create, patch or delete as a step of a plan, sends it,
// and finds out what became of it when the answer is lost.
package write

import (
	"encoding/json"
	"net/http"
	"path"

	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube"
)

// The names of the steps.
const (
	StepCreate = "create"
	StepPatch  = "patch"
	StepDelete = "delete"
)

// CreateStep makes the object at ref.
func CreateStep(title string, ref kube.Ref, object jsondoc.Object) (ops.Step, error) {
	address, err := ref.Path()
	return ops.Step{Name: StepCreate, Title: title, Method: http.MethodPost, Path: path.Dir(address), Body: providers.JSON(object)}, err
}

// PatchStep sends a JSON patch, which should be guarded.
func PatchStep(title string, ref kube.Ref, patch []kube.PatchOp) (ops.Step, error) {
	address, err := ref.Path()
	return ops.Step{Name: StepPatch, Title: title, Method: http.MethodPatch, Path: address, Body: providers.JSON(patch)}, err
}

// DeleteStep deletes the object at ref, unless it has another UID by then.
func DeleteStep(title string, ref kube.Ref, uid string) (ops.Step, error) {
	address, err := ref.Path()
	body := providers.JSON(jsondoc.Object{"preconditions": jsondoc.Object{"uid": uid}})
	return ops.Step{Name: StepDelete, Title: title, Method: http.MethodDelete, Path: address, Body: body}, err
}

// patchIn reads a step's patch with each value exactly as it was approved.
func patchIn(step ops.Step) ([]kube.PatchOp, error) {
	var stored []struct {
		Op, Path string
		Value    json.RawMessage
	}
	err := json.Unmarshal(step.Body, &stored)
	patch := make([]kube.PatchOp, len(stored))
	for i, op := range stored {
		patch[i] = kube.PatchOp{Op: op.Op, Path: op.Path}
		if op.Value != nil {
			patch[i].Value = op.Value
		}
	}
	return patch, err
}
