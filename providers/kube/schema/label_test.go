package schema

import "testing"

func TestNamesBecomeLabels(t *testing.T) {
	for name, want := range map[string]string{
		"apiServerPort": "API server port", "podCIDRs": "Pod CIDRs", "minDiskGiB": "Min disk GiB",
		"AWSRegion": "AWS region", "ssh_key": "SSH key", "": "",
	} {
		if got := Humanize(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
