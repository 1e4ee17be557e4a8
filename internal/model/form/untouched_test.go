package form_test

import (
	"net/url"
	"testing"

	"example.com/watchbill/internal/model/form"
)

func FuzzDropUntouchedKeepsWhatWasEdited(f *testing.F) {
	for _, seed := range []string{"", "old ", "OLD", "old\r\n", "v/name"} {
		f.Add(seed, "v//-=&remove=//&add=x")
	}
	shown := form.New(nil)
	shown.Add(form.Field{Name: "name", Type: form.Text, Current: "old"})
	fingerprints, _ := shown.Fingerprints()
	f.Fuzz(func(t *testing.T, typed, others string) {
		inputs, _ := url.ParseQuery(others)
		inputs.Set("v/name", typed)
		form.DropUntouched(inputs, fingerprints)
		if typed != "old" && !inputs.Has("v/name") {
			t.Errorf("%q was dropped as untouched", typed)
		}
	})
}
