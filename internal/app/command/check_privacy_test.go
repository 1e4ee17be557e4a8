package command

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// planted starts every word that a planter makes. They are letters alone, so they would pass for the names of fields.
const planted = "zqx"

// userMaps are the objects whose keys users choose.
var userMaps = []string{"labels", "annotations", "params", "out", "properties", "dataDescriptor", "f:labels", "custom_config"}

// planter puts users' words wherever a server could, also one that the adapter does not expect.
type planter struct {
	*rand.Rand
	// rarity is one more than the number of values that are left as they are, for each that is replaced.
	rarity int
}

func (p planter) word() string {
	letters := []byte(planted)
	for range 6 {
		letters = append(letters, byte('a'+p.IntN(26)))
	}
	return string(letters)
}

func (p planter) rewrite(path string, body any) (int, any) {
	if p.IntN(40) == 0 {
		statuses := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound}
		return refusing(statuses[p.IntN(len(statuses))], p.word())(path, body)
	}
	return http.StatusOK, p.plant("", body)
}

func (p planter) plant(key string, value any) any {
	if p.IntN(p.rarity) == 0 {
		name := p.word()
		return []any{name, object{name: p.word()}, object{name: value}, []any{object{name: p.word()}}, nil}[p.IntN(5)]
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = p.plant("", item)
		}
	case object:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			value[name] = p.plant(name, value[name])
		}
		if slices.Contains(userMaps, key) {
			value[p.word()] = p.word()
		}
		// A field that is new to the adapter holds users' keys, and a record has something's name as a key.
		name := p.word()
		value["addedField"] = object{p.word(): name}
		value[name] = true
	}
	return value
}

func TestNoNameValueOrSecretReachesTheReport(t *testing.T) {
	var proxies []*proxy
	private := []string{planted, "127.0.0.1"}
	for _, vendor := range vendors {
		p := newProxy(t, vendor.Name, 3)
		clusters, err := listOnce(t.Context(), p.open(t))
		check(t, err)
		for _, cluster := range clusters {
			private = append(private, cluster.Name, cluster.UID, cluster.Environment, cluster.Project, cluster.Namespace)
		}
		for _, key := range []string{"organization", "region"} {
			setting, _ := p.setup.Settings[key].(string)
			private = append(private, setting)
		}
		proxies = append(proxies, p)
	}
	rapid.Check(t, func(rt *rapid.T) {
		p := proxies[rapid.IntRange(0, len(proxies)-1).Draw(rt, "vendor")]
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		plant := planter{Rand: random, rarity: rapid.SampledFrom([]int{5, 30, 200, 5000}).Draw(rt, "rarity")}
		content, err := report{Connections: []connectionReport{{Calls: p.sample(t, plant.rewrite)}}}.encode()
		if err != nil {
			rt.Fatal(err)
		}
		for line := range strings.Lines(string(content)) {
			if slices.ContainsFunc(private, func(word string) bool { return word != "" && strings.Contains(line, word) }) {
				rt.Fatalf("the report has %s", line)
			}
		}
	})
}
