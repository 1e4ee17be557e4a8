// Package kbcloud is the adapter for KubeBlocks Cloud. A connection is one organization, a cluster is a
// database, a group is a component or one of its instance templates, and a member is an instance.
package kbcloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/actions"
	"example.com/watchbill/providers/poll"
)

// Definition registers the provider.
var Definition = providers.Definition{Name: "kbcloud", Title: "KubeBlocks Cloud", Open: open}

const (
	defaultPoll         = 10 * time.Second
	defaultMaxVolumeGiB = 4096
)

// budget is Watchbill's own, since the vendor publishes no limit. Watching covers detailBudget reads in every poll.
var budget = providers.Budget{Watching: 720, Operating: 600, Asking: 480}

type settings struct {
	URL          string               `yaml:"url"`
	Organization string               `yaml:"organization"`
	AccessKey    providers.Credential `yaml:"access_key"`
	SecretKey    providers.Credential `yaml:"secret_key"`
	Token        providers.Credential `yaml:"token"`
	// Dialect counts only when no engine option of the server gives it away.
	Dialect      string `yaml:"dialect"`
	MaxVolumeGiB int    `yaml:"max_volume_gib"`
}

type provider struct {
	*actions.Table[target]
	*poll.Poller
	settings settings
	api      *client
	metadata cache
}

var _ interface {
	providers.Paneler
	providers.Controller
	providers.Refresher
	providers.Checker
} = (*provider)(nil)

func open(options providers.Options) (providers.Provider, error) {
	s := settings{MaxVolumeGiB: defaultMaxVolumeGiB}
	if err := options.Decode(&s); err != nil {
		return nil, err
	}
	s.Organization = strings.TrimSpace(s.Organization)
	s.Dialect = cmp.Or(strings.ToLower(strings.TrimSpace(s.Dialect)), attributesDialect)
	switch {
	case s.Organization == "":
		return nil, errors.New("organization is required")
	case s.Dialect != fieldsDialect && s.Dialect != attributesDialect:
		return nil, fmt.Errorf("dialect must be %s or %s", fieldsDialect, attributesDialect)
	case s.MaxVolumeGiB < 1:
		return nil, errors.New("max_volume_gib must be 1 or more")
	}
	interval := cmp.Or(options.Poll, defaultPoll)
	api, err := newClient(options, s, interval)
	if err != nil {
		return nil, err
	}
	p := &provider{settings: s, api: api}
	p.Table = p.newTable()
	p.Poller = poll.New(poll.Config{Part: databasesSource, Interval: interval, QueueSize: detailBudget, RefreshBudget: detailBudget})
	return p, nil
}

func (p *provider) Endpoint() string {
	return p.api.BaseURL() + ", organization " + p.settings.Organization
}

func (p *provider) Check(ctx context.Context) []providers.Finding {
	try := func(title, path, advice string) providers.Finding {
		return providers.Checked(title, p.api.get(ctx, path, nil), advice)
	}
	return []providers.Finding{
		try("Sign in", route("user"), "Check url, and use a user's API key: an admin key belongs to another API."),
		try("List environments", p.api.org("environments"), "Check organization, and that the key's user is a member of it."),
		try("List databases", p.api.org("clusters"), "Give the key's user a role that may list clusters."),
		try("Read engine options", route("engineOptions"), "Forms are built from the engine options, so the key must be able to read them."),
	}
}
