package ack_test

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"testing"
	"time"

	"example.com/watchbill/providers/ack/sim"
)

func TestTheVendorsSDKCreatesReadsEditsAndDeletesAPool(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("testdata/sdk/node_modules"); err != nil {
		t.Skip("run `npm ci --ignore-scripts` in providers/ack/testdata/sdk, as `make test` does")
	}
	s := overLoopback(t, automatic)
	w := s.Upstream.(*sim.Server)
	w.RequireToken("made-up-token")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	node := exec.CommandContext(ctx, "node", "testdata/sdk/client.js", must[*url.URL](t)(url.Parse(s.Settings["url"].(string))).Port())
	// Without the caller's variables the SDK finds no proxy and no credentials of its own.
	node.Env = []string{"HOME=" + t.TempDir()}
	if output, err := node.CombinedOutput(); err != nil || string(output) != "done\n" {
		t.Fatalf("%v\n%s", err, output)
	}
	if w.PoolSettings(home, "from-sdk") != nil || len(w.Writes()) != 10 {
		t.Errorf("the simulator received %d writes, and has %v", len(w.Writes()), w.PoolSettings(home, "from-sdk"))
	}
}
