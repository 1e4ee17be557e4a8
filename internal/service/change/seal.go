package change

import (
	"encoding/json"
	"slices"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/store"
)

// secrets is the part of a plan that is stored only encrypted.
type secrets struct {
	Values form.Values `json:"values"`
	Steps  []ops.Step  `json:"steps"`
}

// seal moves the values and every request body out of the readable plan.
func (s *Service) seal(plan ops.Plan, values form.Values) (store.SealedPlan, error) {
	plain, err := json.Marshal(secrets{values, plan.Steps})
	plan.Steps = slices.Clone(plan.Steps)
	for i := range plan.Steps {
		plan.Steps[i].Body = nil
	}
	return store.SealedPlan{Plan: plan, Sealed: s.key.Seal(plain, plan.ID)}, err
}

func (s *Service) unseal(plan ops.Plan, sealed []byte) (ops.Plan, form.Values, error) {
	plain, err := s.key.Open(sealed, plan.ID)
	if err != nil {
		return plan, nil, err
	}
	var opened secrets
	err = json.Unmarshal(plain, &opened)
	plan.Steps = opened.Steps
	return plan, opened.Values, err
}
