package providertest

import "testing"

func TestWithPartReachesEveryValueAndNoKey(t *testing.T) {
	for n, want := range []string{`X`, `{"a": X, "b":"c"}`, `{"a": [X,{}], "b":"c"}`, `{"a": [1,X], "b":"c"}`, `{"a": [1,{}], "b":X}`, `X`} {
		if got := withPart([]byte(`{"a": [1,{}], "b":"c"}`), n, []byte("X")); string(got) != want {
			t.Errorf("part %d gives %s, want %s", n, got, want)
		}
	}
}
