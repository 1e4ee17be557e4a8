package ack

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// The values are the worked example of Alibaba Cloud's page "V3 request structure and signature".
func TestSignMatchesThePublishedExample(t *testing.T) {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost,
		"https://ecs.cn-shanghai.aliyuncs.com/?RegionId=cn-shanghai&ImageId=win2019_1809_x64_dtc_zh-cn_40G_alibase_20230811.vhd", nil)
	request.Header = http.Header{
		"X-Acs-Action": {"RunInstances"}, "X-Acs-Version": {"2014-05-26"}, "X-Acs-Date": {"2023-10-26T10:22:32Z"},
		"X-Acs-Signature-Nonce": {"3156853299f313e23d1673dc12e1703d"}, "X-Acs-Content-Sha256": {hexSHA256(nil)}, "Accept": {"application/json"},
	}
	sign(request, "YourAccessKeyId", "YourAccessKeySecret")
	const want = ",Signature=06563a9e1b43f5dfe96b81484da74bceab24a1d853912eee15083a6f0f3283c0"
	if got := request.Header.Get("Authorization"); !strings.HasSuffix(got, want) {
		t.Errorf("signed as %s", got)
	}
}
