package nubes_test

import (
	"testing"

	"example.com/watchbill/providers/nubes/sim"
	pt "example.com/watchbill/providers/providertest"
)

// oddService has one parameter, with these keys.
func oddService(parameter string) (sim.Service, error) {
	return sim.ParseService([]byte(`{
		"service": {"svc": {"svcId": 901, "svc": "Odd", "svcShort": "odd", "operations": [{"svcOperationId": 1, "operation": "create"}]}},
		"operations": [{"svcOperation": {"svcOperationId": 1, "operation": "create", "cfsParams": [
			{"svcOperationCfsParamId": 1, "svcOperationCfsParam": "odd", ` + parameter + `}]}}]}`))
}

// FuzzParameterDefinition serves a service with any parameter. Its forms may refuse, but not panic or write.
func FuzzParameterDefinition(f *testing.F) {
	f.Add(`"dataType":"integer > 0","isRequired":true,"defaultValue":"many","minvalue":"9","maxvalue":1`)
	f.Add(`"dataType":"string","regex":"([","valueList":"[&quot;a","dependsOn":"odd"`)
	f.Add(`"dataType":"map-fixed","dataDescriptor":{"a":null,"b":{"dataType":"json","defaultValue":"{"}}`)
	f.Add(`"dataType":"uuid","refSvcId":"0","isSensitive":"yes"`)
	f.Fuzz(func(t *testing.T, parameter string) {
		service, err := oddService(parameter)
		if err != nil {
			return
		}
		c := open(t, service)
		actions := c.Provider.Actions(nil)
		for _, action := range actions {
			_, _ = c.TryPlan(pt.Ask{Name: action.Name})
		}
		if writes := c.Writes(); len(actions) == 0 || len(writes) > 0 {
			t.Errorf("%d actions are offered, and planning sent %v", len(actions), writes)
		}
	})
}
