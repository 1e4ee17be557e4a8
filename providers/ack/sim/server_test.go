package sim

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/watchbill/providers"
)

const testCluster = "payments-hangzhou"

func start(t *testing.T, options providers.SimOptions) *Server {
	t.Helper()
	options.Teams = []string{"payments"}
	options.Clusters = max(1, options.Clusters)
	s, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// signed makes a request to a pool's path. The signer is checked against the vendor's SDK in package ack.
func signed(s *Server, action, method, pool, rest, body string, before func(http.Header)) *http.Request {
	c := s.account.cluster(testCluster)
	r := httptest.NewRequest(method, "/clusters/"+c.ID+"/nodepools/"+c.pool(pool).ID+rest, strings.NewReader(body))
	r.Header.Set("x-acs-action", action)
	r.Header.Set("x-acs-version", "2015-12-15")
	r.Header.Set("x-acs-date", time.Now().UTC().Format(time.RFC3339))
	r.Header.Set("x-acs-signature-nonce", rand.Text())
	if before != nil {
		before(r.Header)
	}
	names := []string{"host", "x-acs-action", "x-acs-date", "x-acs-signature-nonce", "x-acs-version"}
	r.Header.Set("Authorization", "ACS3-HMAC-SHA256 Credential="+AccessKeyID+",SignedHeaders="+strings.Join(names, ";")+
		",Signature="+signature(r, names, []byte(body), AccessKeySecret))
	return r
}

// code gives the error code of the answer, in either spelling; empty for a success.
func code(s *Server, r *http.Request) string {
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, r)
	var answer struct{ Code string }
	_ = json.Unmarshal(recorder.Body.Bytes(), &answer)
	return answer.Code
}

func modify(s *Server, pool, body string) string {
	return code(s, signed(s, "ModifyClusterNodePool", http.MethodPut, pool, "", body, nil))
}

func TestTheGatewayRefuses(t *testing.T) {
	s := start(t, providers.SimOptions{})
	describe := func(before func(http.Header)) *http.Request {
		return signed(s, "DescribeClusterNodePoolDetail", http.MethodGet, "services", "", "", before)
	}
	replayed, tampered := describe(nil), describe(nil)
	tampered.URL.RawQuery = "force=true"
	if got := code(s, replayed); got != "" {
		t.Fatalf("a good request gives %s", got)
	}
	for want, r := range map[string]*http.Request{
		"SignatureNonceUsed":    replayed,
		"SignatureDoesNotMatch": tampered,
		"IncompleteSignature":   describe(func(h http.Header) { h.Set("x-acs-security-token", "unsigned") }),
		"InvalidTimeStamp.Expired": describe(func(h http.Header) {
			h.Set("x-acs-date", time.Now().UTC().Add(-16*time.Minute).Format(time.RFC3339))
		}),
		"InvalidAction.NotFound": describe(func(h http.Header) { h.Set("x-acs-action", "DeleteClusterNodepool") }),
	} {
		if got := code(s, r); got != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestTheServiceRefuses(t *testing.T) {
	s := start(t, providers.SimOptions{})
	for body, want := range map[string]string{
		`{"scaling_group": {"desired_size": 4}}`:                                      "InvalidDesiredSizeOrCount.NotNull",
		`{"scaling_group": {"data_disks": [{"encrypted": true}]}}`:                    "InvalidParameter",
		`{"management": {"auto_repair_policy": {"max_parallel_repairing_nodes": 2}}}`: "InvalidParameter",
		`{"auto_scaling": {"enable": true, "max_instances": 5, "type": "gpu"}}`:       "InvalidParameter",
		`{"management": {"enable": true, 
			"auto_repair_policy": {"max_parallel_repairing_nodes": "3", "max_unhealthy_nodes_threshold": "2"}}}`: "InvalidParameter.Management",
	} {
		if got := modify(s, "batch-spot", body); got != want {
			t.Errorf("%s: got %q, want %s", body, got, want)
		}
	}
	if first, second := modify(s, "services", `{}`), modify(s, "services", `{}`); first != "" || second != "InvalidNodePoolStatus.Forbidden" {
		t.Errorf("two writes at once give %q and %q", first, second)
	}
}

// The adapter's tests prove something only if these mistakes do here what they do at the vendor.
func TestTheKnownMistakesDoTheirDamage(t *testing.T) {
	s := start(t, providers.SimOptions{})
	c := s.account.cluster(testCluster)
	modify(s, "services", `{"auto_scaling": {"enable": true}}`)
	modify(s, "default-nodepool", `{"management": {"enable": true}}`)
	code(s, signed(s, "RepairClusterNodePool", http.MethodPost, "gpu-inference", "/repair", `{}`, nil))
	code(s, signed(s, "DeleteClusterNodepool", http.MethodDelete, "batch-spot", "?force=true", "", nil))
	s.Settle()
	for mistake, damaged := range map[string]bool{
		"autoscaling without limits empties the pool": len(c.pool("services").Nodes) == 0,
		"enable alone switches on CVE reboots":        flag(c.pool("default-nodepool").Config, "management.auto_vul_fix_policy.restart_node"),
		"a repair without nodes visits all":           len(c.Tasks[2].Done) == 4,
		"deleting a pool that keeps a minimum sticks": c.pool("batch-spot").State == "delete_failed" && c.Tasks[3].State == "failed",
	} {
		if !damaged {
			t.Errorf("not simulated: %s", mistake)
		}
	}
}

func TestStateOutlivesTheProcess(t *testing.T) {
	options := providers.SimOptions{StateFile: filepath.Join(t.TempDir(), "ack.json")}
	first := start(t, options)
	before := first.NodeNames(testCluster, "services")
	modify(first, "services", `{"scaling_group": {"desired_size": 7}}`)
	if _, err := first.Break("payments", false); err != nil {
		t.Fatal(err)
	}

	second := start(t, options)
	second.Settle()
	if after := second.NodeNames(testCluster, "services"); len(after) != 7 || !slices.Equal(after[:5], before) {
		t.Errorf("after a restart the nodes are %v", after)
	}
	if labels := second.account.cluster(testCluster).pool("services").Nodes[0].Labels; labels[PolicyLabel] != "inquiring" {
		t.Errorf("the broken node has the labels %v", labels)
	}
}

func TestALargerFleetHasAnUpgradePaused(t *testing.T) {
	s := start(t, providers.SimOptions{Clusters: 10})
	if upgrade := s.account.cluster("payments-sandbox").Tasks[0]; upgrade.State != "paused" {
		t.Errorf("the upgrade is %s", upgrade.State)
	}
	if said, err := s.Break("payments", true); err != nil || said != "5 nodes of payments-hangzhou in cn-hangzhou-h have failed." {
		t.Errorf("breaking a zone: %q, %v", said, err)
	}
}
