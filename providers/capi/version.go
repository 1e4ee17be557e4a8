package capi

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/jsondoc"
	"example.com/watchbill/providers/kube/diff"
)

// parseVersion returns nil unless the text is a Kubernetes version such as v1.34.2.
func parseVersion(text string) *version.Version {
	parsed, err := version.ParseSemantic(text)
	if err != nil || !strings.HasPrefix(text, "v") {
		return nil
	}
	return parsed
}

// couldExist is a generous bound from Kubernetes' pace: v1.34 came in August 2025,
// a minor version follows every four months, and none has had more than 20 patches.
func couldExist(v *version.Version, now time.Time) bool {
	months := max(0, (now.Year()-2025)*12+int(now.Month()-time.August))
	return v.Major() == 1 && int(v.Minor()) <= 35+months/4 && v.Patch() <= 30
}

// upgradeProblem says why a cluster cannot go from one version to the other in one change.
func upgradeProblem(from, to string, mayChain bool) string {
	old, next := parseVersion(from), parseVersion(to)
	switch {
	case old == nil || next == nil:
	case next.LessThan(old):
		return fmt.Sprintf("Kubernetes cannot go back from %s.", from)
	case next.Minor() > old.Minor()+1 && !mayChain:
		return fmt.Sprintf("Upgrade one minor version at a time: from %s, go to v1.%d first.", from, old.Minor()+1)
	}
	return ""
}

func newestFirst(versions []string) []string {
	versions = slices.DeleteFunc(slices.Clone(versions), func(text string) bool { return parseVersion(text) == nil })
	slices.SortFunc(versions, func(a, b string) int {
		order, _ := parseVersion(b).Compare(a) // both were parsed
		return order
	})
	return versions
}

// listedVersions are the only ones allowed for the class, if its author or the operator has listed any.
func (e *editor) listedVersions() []string {
	if listed := e.class.Spec.KubernetesVersions; len(listed) > 0 {
		return listed
	}
	return e.settings.KubernetesVersions
}

var versionPath = jsondoc.Keys("spec.topology.version")

func (e *editor) bindVersion() *form.Field {
	current, _ := diff.ValueAt(e.Before, versionPath).(string)
	// Cluster API takes a cluster through the versions in between only if its class lists them.
	mayChain := len(e.class.Spec.KubernetesVersions) > 0
	field := form.Field{Name: "version", Type: form.Choice, Label: "Kubernetes version", Required: true, Ordinary: e.Creating()}
	offered := e.listedVersions()
	if len(offered) == 0 {
		field.Type = form.Text
		field.Help = "Such as v1.34.2."
		for running := range e.running.Range {
			offered = append(offered, running.(string))
		}
	}
	offered = slices.DeleteFunc(newestFirst(offered), func(to string) bool { return upgradeProblem(current, to, mayChain) != "" })
	field.Choices = form.Options(offered...)
	if len(offered) > 0 && e.Creating() {
		field.Default = offered[0]
	}
	field.Check = func(f *form.Field) {
		if !f.Changed() {
			return
		}
		if f.Type == form.Text {
			f.Value = "v" + strings.TrimLeft(f.Text(), "vV")
		}
		switch parsed, problem := parseVersion(f.Text()), upgradeProblem(current, f.Text(), mayChain); {
		case parsed == nil:
			f.Fail("Enter a full version, such as v1.34.2.")
		case f.Type == form.Text && !couldExist(parsed, e.request.At):
			f.Fail("Kubernetes has no version %s.", f.Text())
		case problem != "":
			f.Fail("%s", problem)
		}
	}
	return e.Bind(versionPath, field)
}
