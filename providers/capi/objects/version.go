package objects

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// Version is a Kubernetes version as distributions write it: v1.34.1+rke2r2, v1.34.1+k0s.0,
// v1.34.1-gke.1200 or v1.34.1-eks-1a2b3c4. Semantic versioning would ignore the first two
// suffixes, and take the others for versions from before the release.
type Version struct {
	// Release is the version of Kubernetes itself.
	Release *version.Version
	// Distribution is the suffix without its build, such as "rke2r" or "gke". It is empty for Kubernetes' own.
	Distribution string
	// build is empty if the suffix has no number, or a commit's hash in its place.
	build []int
}

var (
	releaseAndSuffix = regexp.MustCompile(`^(v\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)\.\d+)?)(?:[-+](.+))?$`)
	trailingHash     = regexp.MustCompile(`-[0-9a-f]{7,}$`)
	trailingBuild    = regexp.MustCompile(`[.-]?\d+(?:[.-]\d+)*$`)
	digits           = regexp.MustCompile(`\d+`)
)

// ParseVersion returns nil unless the text is a full version that starts with v.
func ParseVersion(text string) *Version {
	parts := releaseAndSuffix.FindStringSubmatch(text)
	if _, err := version.ParseSemantic(text); err != nil || parts == nil {
		return nil
	}
	release, err := version.ParseSemantic(parts[1])
	if err != nil {
		return nil
	}
	suffix := parts[2]
	if hash := trailingHash.FindString(suffix); hash != "" {
		return &Version{Release: release, Distribution: strings.TrimSuffix(suffix, hash)}
	}
	build := trailingBuild.FindString(suffix)
	parsed := &Version{Release: release, Distribution: strings.TrimSuffix(suffix, build)}
	for _, text := range digits.FindAllString(build, -1) {
		number, _ := strconv.Atoi(text) // One that is too large counts as the largest.
		parsed.build = append(parsed.build, number)
	}
	return parsed
}

func (v *Version) compareRelease(other *Version) int {
	switch {
	case v.Release.LessThan(other.Release):
		return -1
	case other.Release.LessThan(v.Release):
		return 1
	}
	return 0
}

// Before reports whether v is known to be the older. Builds are ordered only within a distribution.
func (v *Version) Before(other *Version) bool {
	if order := v.compareRelease(other); order != 0 {
		return order < 0
	}
	return v.Distribution == other.Distribution && len(v.build) > 0 && slices.Compare(v.build, other.build) < 0
}

// CompareVersions is a total order for sorting that agrees with Before. What is no version comes first.
func CompareVersions(a, b string) int {
	x, y := ParseVersion(a), ParseVersion(b)
	switch {
	case x == nil && y == nil:
		return cmp.Compare(a, b)
	case x == nil:
		return -1
	case y == nil:
		return 1
	}
	return cmp.Or(x.compareRelease(y), cmp.Compare(x.Distribution, y.Distribution), slices.Compare(x.build, y.build), cmp.Compare(a, b))
}

// Satisfies reports whether a machine that runs one version has what was asked for. Providers add a
// suffix to a bare version, managed services move on to later patches, and EKS chooses the patch itself.
func Satisfies(running, asked string) bool {
	has, wants := ParseVersion(running), ParseVersion(asked)
	switch {
	case running == asked:
		return true
	case has == nil || wants == nil:
		return false
	case has.Release.Major() != wants.Release.Major() || has.Release.Minor() != wants.Release.Minor():
		return false
	case wants.Distribution != "" && has.Distribution != wants.Distribution:
		return false
	}
	return has.Distribution == "eks" || !has.Before(wants)
}
