package objects

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMachineSatisfiesTheVersionAskedFor(t *testing.T) {
	for _, test := range []struct {
		running, asked string
		want           bool
	}{
		{"v1.34.1+k0s.0", "v1.34.1", true},
		{"v1.34.1+k0s", "v1.34.1+k0s.0", true},
		{"v1.34.1-gke.1146000", "v1.34.1", true},
		{"v1.34.3-gke.100", "v1.34.1-gke.900", true},
		{"v1.34.0-eks-1234567", "v1.34.2", true},
		{"v1.33.9-eks-5f0c2ab", "v1.34.0", false},
		{"v1.34.1+rke2r1", "v1.34.1+rke2r2", false},
		{"v1.34.1", "v1.34.1+rke2r1", false},
		{"v1.34.0", "v1.34.1", false},
		{"v1.34.0-rc.1", "v1.34.0", false},
		{"latest", "v1.34.0", false},
	} {
		if got := Satisfies(test.running, test.asked); got != test.want {
			t.Errorf("%s for %s: got %t", test.running, test.asked, got)
		}
	}
}

func TestVersionsOfADistributionAreOrderedAsTheirNumbers(t *testing.T) {
	suffixes := []string{"+rke2r%d", "+k3s%d", "+k0s.%d", "-gke.%d", "-eks-1-34-%d"}
	numbers := rapid.SliceOfN(rapid.OneOf(rapid.IntRange(0, 12), rapid.IntRange(0, 999_999)), 3, 3)
	rapid.Check(t, func(t *rapid.T) {
		suffix, a, b := rapid.SampledFrom(suffixes).Draw(t, "suffix"), numbers.Draw(t, "a"), numbers.Draw(t, "b")
		copy(b, a[:rapid.IntRange(0, 3).Draw(t, "shared")])
		write := func(n []int) string {
			return fmt.Sprintf("v1.%d.%d", n[0], n[1]) + fmt.Sprintf(suffix, n[2])
		}
		want := slices.Compare(a, b)
		if got := CompareVersions(write(a), write(b)); cmp.Compare(got, 0) != want {
			t.Fatalf("%s against %s: got %d", write(a), write(b), got)
		}
		if got := ParseVersion(write(a)).Before(ParseVersion(write(b))); got != (want < 0) {
			t.Fatalf("%s before %s: got %t", write(a), write(b), got)
		}
		bare := fmt.Sprintf("v1.%d.%d", a[0], a[1])
		if !Satisfies(write(a), bare) || ParseVersion(write(a)).Before(ParseVersion(bare)) || ParseVersion(bare).Before(ParseVersion(write(a))) {
			t.Fatalf("%s is not the same release as %s", write(a), bare)
		}
	})
}

func TestBuildsNamedByAHashHaveNoOrder(t *testing.T) {
	hashes := rapid.StringMatching(`[0-9a-f]{7}`)
	rapid.Check(t, func(t *rapid.T) {
		a, b := "v1.34.1-eks-"+hashes.Draw(t, "a"), "v1.34.1-eks-"+hashes.Draw(t, "b")
		if ParseVersion(a).Before(ParseVersion(b)) || !Satisfies(a, b) {
			t.Fatalf("%s is taken to be older than %s", a, b)
		}
	})
}
