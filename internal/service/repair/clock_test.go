package repair_test

import (
	"testing"
	"time"

	"example.com/watchbill/internal/service/repair"
)

func TestARepairEndsThoughTheClockGoesBack(t *testing.T) {
	within(t, newYard().add("a", 3), func(w *world) {
		w.ahead.Store(int64(25 * time.Hour))
		w.restart(0)
		w.fail("a-0")
		w.do(admin, repair.Approve, "a-0")
		w.edit(func(n *node) { w.step(n); w.step(n); w.step(n) }, "a-0")
		w.ahead.Store(0)
		w.pass(5 * time.Minute)
		w.is("a-0", succeeded)
	})
}
