package repair_test

import (
	"testing"
	"time"

	"example.com/watchbill/internal/service/repair"
)

func TestARepairEndsThoughTheClockGoesBack(t *testing.T) {
	within(t, newFakeProvider().add("a", 3), func(fx *fixture) {
		fx.ahead.Store(int64(25 * time.Hour))
		fx.restart(0)
		fx.fail("a-0")
		fx.do(admin, repair.Approve, "a-0")
		fx.edit(func(n *node) { fx.step(n); fx.step(n); fx.step(n) }, "a-0")
		fx.ahead.Store(0)
		fx.pass(5 * time.Minute)
		fx.is("a-0", succeeded)
	})
}
