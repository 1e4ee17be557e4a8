package capi

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"example.com/watchbill/providers/capi/objects"
)

func fromYAML[T any](t testing.TB, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.Unmarshal([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestWhichVariablesReplaceMachines(t *testing.T) {
	class := fromYAML[objects.ClusterClass](t, harbourClass)
	deck := objects.GroupSpec{GroupID: objects.GroupID{Kind: objects.MachineDeployment}, Fields: document{"class": "deck"}}
	for _, test := range []struct {
		variable string
		group    objects.GroupSpec
		want     objects.Certainty
	}{
		{"hull.size", deck, objects.Certain},
		{"hull", deck, objects.Certain},
		{"hull.sizeLimit", deck, objects.Unaffected},
		{"hull.size", objects.GroupSpec{GroupID: objects.GroupID{Kind: objects.ControlPlane}}, objects.Unaffected},
		{"hull.size", objects.GroupSpec{GroupID: deck.GroupID, Fields: document{"class": "galley"}}, objects.Unaffected},
		{"motd", deck, objects.CannotTell},
	} {
		if got := class.RolloutBy(test.variable, test.group); got != test.want {
			t.Errorf("%s on %v: got %d, want %d", test.variable, test.group, got, test.want)
		}
	}
	class.Spec.Patches = append(class.Spec.Patches, objects.ClassPatch{External: document{}})
	if got := class.RolloutBy("contact", deck); got != objects.CannotTell {
		t.Errorf("with an external patch: %d", got)
	}
}

func TestVersionThatCannotExist(t *testing.T) {
	now := time.Date(2027, time.January, 2, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]bool{"v1.37.1": true, "v1.30.14+rke2r1": true, "v1.43.0": false, "v1.34.99": false, "v2.1.0": false} {
		if got := couldExist(objects.ParseVersion(text), now); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}
