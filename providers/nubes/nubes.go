// Package nubes connects Watchbill to the Nubes cloud. Every service is driven
// from its own metadata; shturval.go adds what is known of service 150.
package nubes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"example.com/watchbill/providers"
)

// Definition describes the provider.
var Definition = providers.Definition{Name: "nubes", Title: "Nubes", Open: open}

const defaultPoll = 30 * time.Second

// budget is Watchbill's own, since the vendor publishes no limit.
var budget = providers.Budget{Watching: 600, Operating: 300, Asking: 300}

type settings struct {
	URL       string               `yaml:"url"`
	Token     providers.Credential `yaml:"token"`
	Services  []int                `yaml:"services"`
	Poll      time.Duration        `yaml:"poll"`
	UserAgent string               `yaml:"user_agent"`
	Referer   string               `yaml:"referer"`
	ShareVDCs bool                 `yaml:"share_vdcs"`
}

type provider struct {
	api       *client
	services  []int
	poll      time.Duration
	shareVDCs bool
	seen      *memory
}

func open(o providers.Options) (providers.Provider, error) {
	s := settings{Services: []int{serviceShturval}, UserAgent: "Watchbill"}
	if err := o.Decode(&s); err != nil {
		return nil, err
	}
	base, err := providers.BaseURL(s.URL)
	if err != nil {
		return nil, err
	}
	switch {
	case strings.HasSuffix(base, ".cfm"):
		return nil, errors.New("url names the retired API; use the gateway's, which ends in /api/v1/svc")
	case len(s.Services) == 0 || slices.Min(s.Services) <= 0:
		return nil, errors.New("services must list service ids, such as [150]")
	case len(slices.Compact(slices.Sorted(slices.Values(s.Services)))) < len(s.Services):
		return nil, errors.New("services lists an id twice")
	case strings.ContainsFunc(s.UserAgent+s.Referer, unicode.IsControl):
		return nil, errors.New("user_agent and referer must each be one line of text")
	}
	poll, err := o.Interval(s.Poll, defaultPoll)
	if err != nil {
		return nil, err
	}
	api := &client{base: base, http: o.Within(budget).Client(), userAgent: s.UserAgent, referer: s.Referer, pause: min(poll, defaultPoll) / 15,
		token: func() (string, error) { return readToken(o, s.Token) }}
	if _, err := api.token(); err != nil {
		return nil, err
	}
	return &provider{api: api, services: s.Services, poll: poll, shareVDCs: s.ShareVDCs, seen: newMemory()}, nil
}

// readToken also takes a token that was copied together with its scheme.
func readToken(o providers.Options, credential providers.Credential) (string, error) {
	text, err := o.Read(credential)
	if err != nil {
		return "", fmt.Errorf("token: %w", err)
	}
	words := strings.Fields(text)
	if len(words) == 2 && strings.EqualFold(words[0], "Bearer") {
		words = words[1:]
	}
	if len(words) != 1 {
		return "", errors.New("token: it must hold the token alone, on one line")
	}
	return words[0], nil
}

func (p *provider) Endpoint() string { return p.api.base }

// Check reads what the mirror and the create form of each service need.
func (p *provider) Check(ctx context.Context) (findings []providers.Finding) {
	report := func(title, advice string, err error) {
		findings = append(findings, providers.Checked(title, err, advice))
	}
	for _, id := range p.services {
		_, err := p.api.instances(ctx, liveOf(id))
		report(fmt.Sprintf("List the instances of service %d", id), "Check url and token. If the gateway blocks the call, set user_agent or referer.", err)
		s, err := p.api.service(ctx, id)
		if create, ok := findOperation(s.Operations, opCreate); ok {
			_, err = p.api.params(ctx, create)
		}
		report(fmt.Sprintf("Read the metadata of service %d", id), "Check that the id is right and that the tenant may use the service.", err)
	}
	return findings
}

func (p *provider) PollInterval() time.Duration { return p.poll }
