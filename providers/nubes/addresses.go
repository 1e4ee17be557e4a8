package nubes

import (
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"example.com/watchbill/internal/model/form"
)

const maxAddresses = 500

// checkAccessList tidies a pasted list, dropping quotes, bullets and repeats, or fails it.
func checkAccessList(list *form.Field) {
	seen := map[string]bool{}
	if slices.Index(list.Strings(), "-") > 0 {
		// Unless the dashes are bullets, dropping them would leave a range's two ends.
		list.Fail("A range cannot be given. Write it as networks, such as 203.0.113.0/28.")
		return
	}
	for _, row := range list.Fields {
		entry := strings.TrimFunc(row.Text(), isDecoration)
		if entry == "-" {
			entry = ""
		}
		if row.Changed() && entry != "" {
			var err error
			if entry, err = cleanAddress(entry); err != nil {
				list.Fail("%s.", err)
				continue
			}
		}
		if entry == "" || seen[entry] && row.Changed() {
			row.Value = nil
		} else if row.Changed() {
			row.Value = entry
		}
		seen[entry] = true
	}
}

func isDecoration(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Quotation_Mark) || strings.ContainsRune("[]•`", r)
}

func cleanAddress(word string) (string, error) {
	prefix, ok := network(word)
	switch {
	case !ok:
		return "", fmt.Errorf("%q is not an address such as 203.0.113.7 or a network such as 203.0.113.0/24", word)
	case prefix != prefix.Masked():
		return "", fmt.Errorf("%q is ambiguous: write %s for the network or %s for the one address", word, prefix.Masked(), prefix.Addr())
	case strings.Contains(word, "/"):
		return prefix.String(), nil
	}
	return prefix.Addr().String(), nil
}

func network(entry string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(entry); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), addr.Zone() == ""
	}
	prefix, err := netip.ParsePrefix(entry)
	return prefix, err == nil
}

// admitsEveryone reports whether a list is empty, which Nubes takes to mean no
// limit, or covers a whole address family, in one entry or in several.
func admitsEveryone(list []string) bool { return len(list) == 0 || reaches(list, 0, 0) }

// isBroad reports whether a list admits more than an organisation is likely to own.
func isBroad(list []string) bool { return admitsEveryone(list) || reaches(list, 15, 31) }

// reaches reports whether the entries together admit as many addresses as one
// network with that prefix length does, in IPv4 or in IPv6.
func reaches(list []string, bits4, bits6 int) bool {
	var networks []netip.Prefix
	for _, entry := range list {
		if prefix, ok := network(entry); ok {
			networks = append(networks, prefix.Masked())
		}
	}
	slices.SortFunc(networks, netip.Prefix.Compare)
	admitted := map[int]*big.Int{32: new(big.Int), 128: new(big.Int)}
	length := map[int]int{32: bits4, 128: bits6}
	var last netip.Prefix
	for _, prefix := range networks {
		if last.Contains(prefix.Addr()) {
			continue
		}
		last = prefix
		width := prefix.Addr().BitLen()
		sum := admitted[width].Add(admitted[width], new(big.Int).Lsh(big.NewInt(1), uint(width-prefix.Bits())))
		if sum.BitLen() > width-length[width] {
			return true
		}
	}
	return false
}

// covers reports whether one entry of list admits all that entry does.
func covers(list []string, entry string) bool {
	inner, ok := network(entry)
	return slices.Contains(list, entry) || ok && slices.ContainsFunc(list, func(other string) bool {
		outer, ok := network(other)
		return ok && outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
	})
}

// notCovered lists the entries of list that no entry of other admits.
func notCovered(list, other []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(entry string) bool { return covers(other, entry) })
}
