package nubes

import (
	"net/netip"
	"testing"

	"pgregory.net/rapid"
)

func TestAListAdmitsEveryoneExactlyWhenNoAddressIsLeftOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		networks := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
			start := netip.AddrFrom4([4]byte{rapid.ByteRange(0, 7).Draw(t, "eighth") << 5})
			return netip.PrefixFrom(start, rapid.IntRange(1, 3).Draw(t, "bits")).Masked().String()
		}), 1, 12).Draw(t, "networks")
		want := true
		for eighth := range byte(8) {
			want = want && covers(networks, netip.AddrFrom4([4]byte{eighth << 5, 1, 2, 3}).String())
		}
		if admitsEveryone(networks) != want {
			t.Fatalf("%v: want %v", networks, want)
		}
	})
}

func FuzzCleanAddress(f *testing.F) {
	for _, seed := range []string{"203.0.113.7", "203.0.113.0/24", "2001:DB8::/48", "::ffff:1.2.3.4", "1.2.3.4/0", "x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		clean, err := cleanAddress(word)
		if err != nil {
			return
		}
		if again, err := cleanAddress(clean); again != clean || err != nil || !covers([]string{clean}, word) || !covers([]string{word}, clean) {
			t.Errorf("%q became %q, then %q (%v)", word, clean, again, err)
		}
	})
}

func FuzzValueList(f *testing.F) {
	for _, seed := range []string{"a, b", `["1",2]`, "[&quot;1&quot;]", "{}", "["} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		for _, item := range scalar(list).items() {
			if item == "" || item == "{}" {
				t.Errorf("%q offers the placeholder %q", list, item)
			}
		}
	})
}
