package repairs_test

import (
	"testing"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/repairs"
)

func TestABoundIsACountOrAShare(t *testing.T) {
	for _, c := range []struct {
		bound      repairs.Bound
		size, want int
	}{{"2", 3, 2}, {"0", 3, 0}, {"40%", 1, 1}, {"40%", 3, 1}, {"40%", 5, 2}, {"2.5%", 200, 5}, {"29%", 100, 29}, {"100%", 7, 7}} {
		if got, isValid := c.bound.Of(c.size); got != c.want || !isValid {
			t.Errorf("%s of %d is %d (valid: %t), want %d", c.bound, c.size, got, isValid, c.want)
		}
	}
	for _, typed := range []repairs.Bound{"0", "0%", "101%", "-1", "1.5", "two", "%", "4 0", "[1-2]", "1e2%", "NaN%"} {
		if _, err := (repairs.Policy{MaxUnhealthy: typed}).Clean(); apperr.CodeOf(err) != apperr.Invalid {
			t.Errorf("%q gave %v, want it refused", typed, err)
		}
	}
}

func FuzzBound(f *testing.F) {
	f.Add(" 40 % ", uint16(3))
	f.Add("12", uint16(0))
	f.Fuzz(func(t *testing.T, typed string, size uint16) {
		clean, err := repairs.Policy{MaxInFlight: repairs.Bound(typed)}.Clean()
		if err != nil || clean.MaxInFlight == "" {
			return
		}
		if count, isValid := clean.MaxInFlight.Of(int(size)); !isValid || count < 1 {
			t.Errorf("%q was accepted, and allows %d of %d", typed, count, size)
		}
	})
}
