package change_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/internal/service/change"
)

func newPreset(name string, values form.Values) change.NewPreset {
	return change.NewPreset{Action: action("create", ""), Name: name, Values: values}
}

func TestAPresetHoldsScriptsOnlyWhenAskedAndNeverSecrets(t *testing.T) {
	fx := newFixture(t)
	asked := newPreset(" Small ", form.Values{"size": "2", "password": "planted", "script": "echo private"})
	without := must(fx.SavePreset(t.Context(), member, asked))
	asked.Name = "small"
	_, err := fx.SavePreset(t.Context(), admin, asked)
	wantCode(t, err, apperr.Invalid)
	asked.Name, asked.WithSensitive = "Scripted", true
	with := must(fx.SavePreset(t.Context(), member, asked))

	for id, want := range map[string]string{without.ID: `{"size":2}`, with.ID: `{"script":"echo private","size":2}`} {
		if got := form.Format(must(fx.Preset(t.Context(), admin.Scope, asked.Action, id)).Values); got != want {
			t.Errorf("a preset holds %s, want %s", got, want)
		}
	}
	for _, listed := range must(fx.Presets(t.Context(), admin.Scope, asked.Action)) {
		if listed.Values != nil || listed.Author != member.Actor || listed.Encrypted != (listed.ID == with.ID) {
			t.Errorf("the list of names has %+v", listed)
		}
	}
	_, err = fx.Preset(t.Context(), outsider.Scope, asked.Action, with.ID)
	wantCode(t, err, apperr.NotFound)
	wantCode(t, fx.DeletePreset(t.Context(), outsider, asked.Action, with.ID), apperr.NotFound)
	wantCode(t, fx.DeletePreset(t.Context(), admin, asked.Action, with.ID), "")
}

func TestAPresetMayBeUnfinishedButNotWrong(t *testing.T) {
	fx := newFixture(t)
	_, err := fx.SavePreset(t.Context(), member, newPreset("Wrong", form.Values{"size": "three", "name": ""}))
	refusal, _ := errors.AsType[*apperr.Error](err)
	if refusal == nil || len(refusal.Problems) != 1 || refusal.Problems[0].Path != "/size" {
		t.Errorf("a wrong value gave %#v", err)
	}
	if saved := must(fx.Presets(t.Context(), member.Scope, action("create", ""))); len(saved) > 0 {
		t.Errorf("it was saved: %v", saved)
	}
}

func TestPresetsAreLimitedInSizeAndListedInPages(t *testing.T) {
	fx := newFixture(t)
	text := strings.Repeat("x", 250_000)
	tooLarge := newPreset("Too large", form.Values{"name": text, "namespace": text, "script": text})
	tooLarge.WithSensitive = true
	if _, err := fx.SavePreset(t.Context(), member, tooLarge); err == nil || !strings.Contains(err.Error(), "at most 512 KiB") {
		t.Errorf("750 kB gave %v", err)
	}

	large := form.Values{"name": text, "namespace": text}
	const fitIn16MiB = 33
	for i := range fitIn16MiB {
		must(fx.SavePreset(t.Context(), member, newPreset(fmt.Sprint("Large ", i), large)))
	}
	if _, err := fx.SavePreset(t.Context(), member, newPreset("One more", large)); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("past the account's limit, a preset gave %v", err)
	}
	must(fx.SavePreset(t.Context(), admin, newPreset("A teammate's", large)))

	seen := map[string]bool{}
	for cursor, isLast := "", false; !isLast; {
		page := must(fx.PresetPage(t.Context(), admin.Scope, action("create", ""), cursor))
		if len(page.Items) > 4 || page.Total != fitIn16MiB+1 {
			t.Fatalf("a page has %d of %d", len(page.Items), page.Total)
		}
		for _, preset := range page.Items {
			seen[preset.ID] = form.Equal(preset.Values, large)
		}
		cursor, isLast = page.Next, page.Next == ""
	}
	for id, isWhole := range seen {
		if !isWhole || len(seen) != fitIn16MiB+1 {
			t.Fatalf("of %d presets listed, %s is whole: %t", len(seen), id, isWhole)
		}
	}
}
