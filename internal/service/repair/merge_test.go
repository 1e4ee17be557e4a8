package repair

import (
	"testing"

	"pgregory.net/rapid"

	"example.com/watchbill/internal/model/repairs"
)

func TestAMergeLosesNobodysChange(t *testing.T) {
	policies := rapid.Custom(func(t *rapid.T) repairs.Policy {
		return repairs.Policy{
			Mode:        rapid.SampledFrom([]repairs.Mode{"", repairs.ByApproval, repairs.AtOnce}).Draw(t, "mode"),
			MaxInFlight: rapid.SampledFrom([]repairs.Bound{"", "2", "50%"}).Draw(t, "in flight"),
			MaxAttempts: rapid.IntRange(0, 2).Draw(t, "attempts"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		seen, sent, current := policies.Draw(t, "seen"), policies.Draw(t, "sent"), policies.Draw(t, "current")
		m, err := mergeSettings(policyFields, seen, sent, current, func(string) (string, error) { return "Someone", nil })
		if err != nil {
			t.Fatal(err)
		}
		merged, refusal := m.result(policyFields, current)
		hasClash := false
		for _, field := range policyFields {
			before, after := valuesOf(seen)[field.name], valuesOf(merged)[field.name]
			changes := map[any]bool{valuesOf(sent)[field.name]: true, valuesOf(current)[field.name]: true}
			delete(changes, before)
			hasClash = hasClash || len(changes) == 2
			if refusal == nil && !changes[after] && (len(changes) > 0 || after != before) {
				t.Fatalf("%s became %v", field.name, after)
			}
		}
		if hasClash != (refusal != nil) {
			t.Fatalf("got %v where two changes to one field is %t", refusal, hasClash)
		}
	})
}

func TestEveryFieldOfTheSettingsIsMerged(t *testing.T) {
	for settings, fields := range map[any][]settingField{repairs.DefaultPolicy: policyFields, repairs.DefaultFleetLimits: limitFields} {
		left := valuesOf(settings)
		for _, field := range fields {
			delete(left, field.name)
		}
		if len(left) > 0 {
			t.Errorf("a merge would overwrite %v", left)
		}
	}
}
