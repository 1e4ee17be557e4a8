package nubes_test

import (
	"testing"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/model/ops"
	"example.com/watchbill/providers/nubes/sim"
)

func TestAPresentNumberOrChoiceCannotBeCleared(t *testing.T) {
	c := open(t, sim.ShturvalFlat())
	shown, _ := c.Form(modify(nil))
	messages := map[string]string{"workersCount": "required", "controlPlaneCount": "required", "appVersion": "Choose"}
	for name, message := range messages {
		wantProblem(t, c, modify(form.Values{name: nil}), "/"+name, message)
		wantProblem(t, c, modify(c.Posted(shown, map[string]string{"/" + name: ""})), "/"+name, message)
	}
}

func TestAnOvertakenChangeFailsAndSaysByWhat(t *testing.T) {
	c, advance := openWithClock(t)
	first := c.Start(c.Plan(modify(form.Values{"workersCount": 7})))
	first.Advance()
	advance(100)
	c.Start(c.Plan(modify(form.Values{"workersCount": 8}))).Advance()
	advance(100)
	wantEnd(t, first.Finish(), ops.StateFailed, `Something else changed it meanwhile: the operation "modify"`)
}
