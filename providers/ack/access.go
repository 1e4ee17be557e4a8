package ack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

const (
	// kubeconfigLife is always asked for, because the default certificate lasts three years.
	kubeconfigLife = time.Hour
	kubeTimeout    = 20 * time.Second
	// restingPolls is how long a cluster that cannot be reached is spared the costly retries.
	restingPolls = 6
)

// access is a short-lived way into one cluster's Kubernetes API. It is kept in memory only.
type access struct {
	mu      sync.Mutex
	client  *kube.Client
	renewAt time.Time
	// clock is the API server's, which dates the cluster's events.
	clock providers.Clock
	// silence is given again until silentUntil: a private address often just never answers, which would hold up every round.
	silence     error
	silentUntil time.Time
}

// failed notes a request's failure, which new credentials or a new address may mend.
func (a *access) failed(err error, rest time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	soon := time.Now().Add(rest)
	switch code := kube.Code(err); {
	case code == http.StatusUnauthorized:
		a.renewAt = time.Time{}
	case code == 0 && soon.Before(a.renewAt):
		a.renewAt = soon
	}
	if errors.Is(err, context.DeadlineExceeded) {
		a.silence, a.silentUntil = err, soon
	}
}

func (p *provider) kubeClient(ctx context.Context, clusterID string, a *access) (*kube.Client, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Now().Before(a.silentUntil) {
		return nil, a.silence
	}
	if time.Now().Before(a.renewAt) {
		return a.client, nil
	}
	var answer struct{ Config string }
	query := url.Values{
		"PrivateIpAddress":         {strconv.FormatBool(p.settings.PrivateAPI)},
		"TemporaryDurationMinutes": {strconv.Itoa(int(kubeconfigLife.Minutes()))},
	}
	if err := p.api.get(ctx, "DescribeClusterUserKubeconfig", "/k8s/"+url.PathEscape(clusterID)+"/user_config", query, &answer); err != nil {
		return nil, err
	}
	wrap := func(next http.RoundTripper) http.RoundTripper { return a.clock.Wrap(p.options.Wrap(next)) }
	client, err := kube.New(kube.Config{KubeconfigData: []byte(answer.Config), WrapTransport: wrap})
	if err != nil {
		return nil, err
	}
	a.client, a.renewAt = client, time.Now().Add(kubeconfigLife*3/4)
	return client, nil
}

// withKube runs requests against the cluster's Kubernetes API.
func (p *provider) withKube(ctx context.Context, clusterID string, use func(context.Context, *kube.Client) error) error {
	a := &p.watched(clusterID).access
	client, err := p.kubeClient(ctx, clusterID, a)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, kubeTimeout)
	defer cancel()
	err = use(limited, client)
	if _, blocked := errors.AsType[*providers.Blocked](err); err == nil || blocked || ctx.Err() != nil {
		return err
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("the cluster's API server cannot be reached: %w", failed.Err)
	}
	a.failed(err, restingPolls*p.poll)
	return err
}
