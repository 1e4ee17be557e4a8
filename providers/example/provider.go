// Package example is the provider that docs/adding-a-provider.md builds, for a made-up cloud whose
// clusters can be listed and resized. It passes the conformance suite, and is not part of the product.
package example

import (
	"fmt"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/actions"
	"example.com/watchbill/providers/poll"
	"example.com/watchbill/providers/rest"
)

// Definition describes the provider.
var Definition = providers.Definition{Name: "example", Title: "Example Cloud", Open: open}

type settings struct {
	URL   string               `yaml:"url"`
	Token providers.Credential `yaml:"token"`
	Poll  time.Duration        `yaml:"poll"`
}

type provider struct {
	*poll.Poller
	*actions.Table[actions.Target]

	api *rest.Client
}

func open(options providers.Options) (providers.Provider, error) {
	var s settings
	if err := options.Decode(&s); err != nil {
		return nil, err
	}
	baseURL, err := providers.BaseURL(s.URL)
	if err != nil {
		return nil, err
	}
	if _, err := options.Read(s.Token); err != nil {
		return nil, fmt.Errorf("token: %w", err)
	}
	interval, err := options.Interval(s.Poll, 30*time.Second)
	if err != nil {
		return nil, err
	}

	p := &provider{api: newClient(options, baseURL, s.Token, interval/15)}
	p.Poller = poll.New(poll.Config{Part: "clusters", Interval: interval, QueueSize: 1, RefreshGap: interval / 10})
	p.Table = p.actionTable()
	return p, nil
}

func (p *provider) Endpoint() string { return p.api.BaseURL() }
