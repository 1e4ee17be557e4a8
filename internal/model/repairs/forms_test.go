package repairs_test

import (
	"net/url"
	"testing"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/repairs"
)

func TestSettingsComeBackFromTheirForms(t *testing.T) {
	for _, policy := range []repairs.Policy{{}, {MaxAttempts: 2}, repairs.DefaultPolicy} {
		root := repairs.PolicyForm(repairs.ValuesOf(policy), repairs.DefaultPolicy)
		problems := root.Validate()
		if got := repairs.PolicyFrom(root); got != policy || problems != nil {
			t.Errorf("%+v comes back as %+v, with %v", policy, got, problems)
		}
	}
	root := repairs.FleetLimitsForm(repairs.ValuesOf(repairs.DefaultFleetLimits))
	problems := root.Validate()
	if got := repairs.FleetLimitsFrom(root); got != repairs.DefaultFleetLimits || problems != nil {
		t.Errorf("the limits come back as %+v, with %v", got, problems)
	}
}

func TestFormsRefuseAValueAtItsField(t *testing.T) {
	policy := func(values form.Values) *form.Field { return repairs.PolicyForm(values, repairs.DefaultPolicy) }
	for _, c := range []struct {
		build       func(form.Values) *form.Field
		path, typed string
	}{
		{policy, "/mode", "sometimes"},
		{policy, "/waitMinutes", "0"},
		{policy, "/approvalMinutes", "10081"},
		{policy, "/maxAttempts", "many"},
		{policy, "/maxAttempts", "1.5"},
		{policy, "/maxInFlight", "0"},
		{policy, "/maxUnhealthy", "140%"},
		{repairs.FleetLimitsForm, "/maxInFlight", ""},
		{repairs.FleetLimitsForm, "/zoneFailures", "1"},
	} {
		values, err := form.Decode(url.Values{form.InputNameAt(c.path): {c.typed}})
		if err != nil {
			t.Fatal(err)
		}
		root := c.build(values)
		root.Validate()
		if field := root.Get(c.path); field.Error == "" || field.Input() != c.typed {
			t.Errorf("%q at %s shows %q with the error %q", c.typed, c.path, field.Input(), field.Error)
		}
	}
}
