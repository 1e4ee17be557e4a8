package ack

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers/rest"
)

// ReadReference is exported so that the external tests can use it too.
func ReadReference(t *testing.T, name string, into any) {
	t.Helper()
	shared := os.Getenv("WATCHBILL_REFERENCE")
	if shared == "" {
		t.Skip("set WATCHBILL_REFERENCE to the folder of reference material")
	}
	content, err := os.ReadFile(filepath.Join(shared, "reference", "ack", name))
	if err == nil {
		err = json.Unmarshal(content, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestReferenceSigningVectors(t *testing.T) {
	var vectors []struct {
		Name, Method, Body, Signature string
		Secret                        string            `json:"access_key_secret"`
		URI                           string            `json:"request_uri"`
		Headers                       map[string]string `json:"signed_headers"`
	}
	ReadReference(t, "signing-vectors.json", &vectors)
	for _, v := range vectors {
		request := httptest.NewRequestWithContext(t.Context(), v.Method, "https://"+v.Headers["host"]+v.URI, nil)
		for name, value := range v.Headers {
			request.Header.Set(name, value)
		}
		request.Header.Set("x-acs-content-sha256", hexSHA256([]byte(v.Body)))
		sign(request, "id", v.Secret)
		if got := request.Header.Get("Authorization"); !strings.HasSuffix(got, ",Signature="+v.Signature) {
			t.Errorf("%s: %s, want the signature %s", v.Name, got, v.Signature)
		}
	}
	if len(vectors) < 6 {
		t.Errorf("only %d vectors", len(vectors))
	}
}

func TestReferenceSamplesAreUnderstood(t *testing.T) {
	var clusters struct{ Clusters []cluster }
	var nodes struct{ Nodes []node }
	var policies struct{ Items []policy }
	var events struct{ Events []event }
	var described pool
	var running task
	var asking kubeNode
	var patch any
	var gateway, service json.RawMessage
	for name, into := range map[string]any{
		"vendor-DescribeClustersForRegion.response": &clusters, "vendor-DescribeClusterNodes.response": &nodes,
		"vendor-ListAutoRepairPolicies.response": &policies, "vendor-DescribeClusterEvents.response": &events,
		"vendor-DescribeClusterNodePoolDetail.response": &described.document, "vendor-DescribeTaskInfo.response": &running,
		"own-k8s-node-inquiring": &asking, "own-k8s-approve.json-patch": &patch,
		"own-error-gateway": &gateway, "vendor-error-forbidden": &service,
	} {
		ReadReference(t, "samples/"+name+".json", into)
	}
	record, parts := (&snapshot{cluster: clusters.Clusters[0], pools: []pool{described}}).records("cn-beijing")
	approved, err := approval(&target{}, inquiry{asking.Metadata.Name, asking.Metadata.UID, poolQuestion}, &asking)
	var sent any
	if err != nil || json.Unmarshal(approved.Steps[0].Body, &sent) != nil {
		t.Fatal(err)
	}
	wanted, _ := json.Marshal(patch)
	got, _ := json.Marshal(sent)
	for what, holds := range map[string]bool{
		"the cluster":  record.Labels["env"] == "prod" && record.Version == "1.16.6-aliyun.1" && record.Created.Year() == 2020,
		"the pool":     parts[0].(fleet.Group).Name == "default-nodepool" && parts[1].(fleet.Gate).MaxUnhealthy == "10%",
		"the node":     nodes.Nodes[0].status().Health == fleet.Healthy && nodes.Nodes[0].Pool != "",
		"the policy":   policies.Items[0].questions()[0].Inquiring == label{"k8s.aliyun.com/incident", "inquiring"},
		"the event":    events.Events[0].Data.Reason == "Started" && !events.Events[0].Time.IsZero(),
		"the task":     running.open() && running.Stage == "DrainNodes" && running.Results[0].Data == "i-xxx",
		"the Node":     asking.asks(poolQuestion) && asking.tainted() && asking.faultConditions()[0].Type == "NvidiaXID48Error",
		"the approval": string(got) == string(wanted),
		"both errors":  errorFrom(gateway).Throttled && strings.Contains(errorFrom(service).Message, "lacks cs:DescribeClustersForRegion"),
	} {
		if !holds {
			t.Errorf("%s is misread", what)
		}
	}
}

func errorFrom(body []byte) rest.Error {
	var e rest.Error
	parseError(&e, nil, rest.Answer{Body: body})
	return e
}
