package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/playwright-community/playwright-go"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/watchbill/providers/capi/labtest"
)

// labProxy stands between Watchbill and the lab. It counts the writes to Clusters, and never passes on their answers.
type labProxy struct {
	kubeconfig string
	writes     atomic.Int32
}

func newLabProxy(t *testing.T, kubeconfig string) *labProxy {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(t, err)
	upstream, err := url.Parse(config.Host)
	check(t, err)
	w, proxy := &labProxy{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}, httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport, err = rest.TransportFor(config)
	check(t, err)
	proxy.ErrorHandler = func(answer http.ResponseWriter, _ *http.Request, _ error) { answer.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(answer *http.Response) error {
		r := answer.Request
		isClusterWrite := r.Method != http.MethodGet && strings.Contains(r.URL.Path, "/clusters/") && !r.URL.Query().Has("dryRun")
		if isClusterWrite && answer.StatusCode == http.StatusOK {
			w.writes.Add(1)
			<-r.Context().Done()
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	check(t, os.WriteFile(w.kubeconfig, fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "lab",
		"contexts": [{"name": "lab", "context": {"cluster": "lab"}}],
		"clusters": [{"name": "lab", "cluster": {"server": %q}}]}`, server.URL), 0o600))
	return w
}

// invite has an operator invite someone to the team, and signs them in.
func (p *Page) invite(role string) *Page {
	p.t.Helper()
	p.Open("/people/invite")
	p.Must(p.Label("Name").Fill("Shop " + role))
	p.Must(p.Label("Login").Fill(role))
	_, err := p.Locator(`[name="roles/shop"]`).SelectOption(playwright.SelectOptionValues{Values: &[]string{role}})
	p.Must(err)
	p.Must(p.Locator("main form button.primary").Click())
	link, err := p.Locator(".copyable code").InnerText()
	p.Must(err)
	invited := p.app.Visitor(p.t)
	invited.Open(strings.TrimPrefix(link, p.app.URL))
	invited.choosePassword()
	return invited
}

// A member asks for fewer workers and an admin approves. Watchbill is killed between its write
// and the answer. It must not write again, and must not succeed while a drain keeps the Machine.
func TestLabFewerWorkersThroughAKill(t *testing.T) {
	t.Parallel()
	lab := labtest.New(t)
	lab.CreateCluster(labtest.Cluster{Name: "shop", Workers: []labtest.Group{{Name: "web", Replicas: 2}}})
	firstToGo := lab.Machines("shop", "web")[0].Name()
	lab.Patch("Machine", firstToGo, `{"metadata": {"annotations": {"cluster.x-k8s.io/delete-machine": "yes"}}}`)
	unblock := lab.BlockDrain(firstToGo)
	between := newLabProxy(t, lab.Kubeconfig(labtest.Full))
	app := ServePolling(t, 200*time.Millisecond, fmt.Sprintf(`
connections: [{name: lab, provider: capi, kubeconfig: %q, namespaces: [%q]}]
teams: [{name: shop, owns: [{connection: lab}]}]
`, between.kubeconfig, lab.Namespace))
	operator := app.setUp(t)
	member, admin := operator.invite("member"), operator.invite("admin")

	member.Hit("Clusters")
	member.Hit("shop")
	webCard := member.Locator("#groups li").Filter(playwright.LocatorFilterOptions{Has: member.Role("heading", "web")})
	member.Must(webCard.Locator("a.button").First().Click())
	member.Set("/replicas", "1")
	member.Review()
	member.Submit()
	admin.Must(admin.Locator("#waiting li a").Click())
	admin.Hit("Approve")

	eventually(t, "the write has arrived", func() bool { return between.writes.Load() > 0 })
	app.Restart(t)
	member.Sees("ledger") // the pod that blocks the drain
	member.AwaitState("Running")
	member.Shot("lab-draining")
	if left := len(lab.Machines("shop", "web")); left != 2 {
		t.Fatalf("%d Machines are left while the drain is blocked", left)
	}

	unblock()
	member.AwaitState("Succeeded")
	if left, writes := len(lab.Machines("shop", "web")), between.writes.Load(); left != 1 || writes != 1 {
		t.Errorf("it succeeded with %d Machines after %d writes, want 1 and 1", left, writes)
	}
}
