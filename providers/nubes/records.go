package nubes

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
)

const (
	// registrationGrace is how long a new record may wait for its create to be run.
	registrationGrace = 5 * time.Minute
	maxAddressFacts   = 12
)

func (l listed) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(l.Status.text()), word) })
}

func (l listed) hasFailed() bool { return l.mentions("fail", "error") }

func (in instance) status() fleet.Status {
	status := func(health fleet.Health, summary string) fleet.Status {
		return fleet.Status{Health: health, Phase: in.Status.text(), Summary: summary}
	}
	switch {
	case in.isBusy() || in.mentions("pending", "creating") && !in.hasFailed():
		return status(fleet.Changing, "Nubes is running an operation on it.")
	case in.is(statusRunning):
		return status(fleet.Healthy, "")
	case in.is(statusSuspended):
		return status(fleet.Stopped, "It is suspended.")
	case in.is(statusNotCreated) && !in.LastJob.isSet() && time.Since(in.Created.time()) < registrationGrace:
		return status(fleet.Changing, "It is registered, and waits for its create operation.")
	case in.is(statusNotCreated):
		return status(fleet.Failed, "Its create operation did not succeed, so only its record exists.")
	case in.hasFailed():
		return status(fleet.Failed, fmt.Sprintf("Nubes reports it as %q.", in.Status.text()))
	}
	return status(fleet.Unknown, fmt.Sprintf("Nubes reports it as %q, which Watchbill does not know.", in.Status.text()))
}

func (p *provider) cluster(row listed) fleet.Cluster {
	cluster := fleet.Cluster{
		Key:      row.UID,
		Identity: row.identity(),
		Kind:     p.cache.service(row.Service.integer()).name(),
		Created:  row.Created.time(),
	}
	if row.Service.integer() == serviceShturval {
		cluster.Kind = "Shturval"
	}
	return cluster
}

func (p *provider) unreadable(row listed, err error) fleet.Cluster {
	cluster := p.cluster(row)
	cluster.Status = fleet.Status{Health: fleet.Unknown, Phase: row.Status.text(), Summary: "Its details cannot be read. " + err.Error()}
	if row.Service.integer() == serviceShturval {
		cluster.Usage.Unmeasured = 1
	}
	return cluster
}

func (p *provider) records(in instance) (fleet.Cluster, []fleet.Record) {
	cluster := p.cluster(in.listed)
	params := in.State.Params
	cluster.Status = in.status()
	cluster.Version = cmp.Or(settingText(params, "appVersion"), settingText(params, "version"))
	cluster.Facts = append(addresses(in.State.Out), fleet.Fact{Name: "Instance", Value: in.UID, Copy: true})
	stored := private{Service: in.Service.integer(), HasSecrets: len(in.State.Vault.Fields) > 0}
	for _, op := range in.Available {
		stored.Available = append(stored.Available, op.Name)
	}
	cluster.Private = providers.JSON(stored)
	if stored.Service != serviceShturval {
		return cluster, nil
	}

	for _, code := range []string{"accessIpListAPI", "accessIpListIngress"} {
		if list := setting(params, code); list != nil {
			entries := scalar(jsonText(list)).items()
			who := english.Some(entries)
			if admitsEveryone(entries) {
				who = "Everyone"
			}
			cluster.Facts = slices.Insert(cluster.Facts, len(cluster.Facts)-1, fleet.Fact{Name: shturvalHints[code].label, Value: who})
		}
	}
	var groups []fleet.Record
	all := nodeGroups(params)
	cluster.Usage = usageOf(all)
	for _, g := range all {
		group := g.record(in)
		cluster.Ready += group.Ready
		cluster.Desired += group.Desired
		groups = append(groups, group)
	}
	return cluster, groups
}

// record counts the nodes of a running instance as ready, since Nubes reports on none of them singly.
func (g nodeGroup) record(in instance) fleet.Group {
	group := fleet.Group{Cluster: in.UID, Key: g.key, Name: g.name, Kind: "Workers", Desired: g.least,
		Status: fleet.Status{Health: in.status().Health},
		Facts:  []fleet.Fact{{Name: "Node size", Value: g.policy}, {Name: "Disk", Value: fmt.Sprintf("%d GB", g.disk)}}}
	if g.key == controlPlaneKey {
		group.Kind = "Control plane"
	}
	if g.autoscaled {
		group.Facts = append(group.Facts, fleet.Fact{Name: "Autoscaling", Value: g.size()})
	}
	if in.is(statusRunning) {
		group.Ready = group.Desired
	}
	return group
}

const (
	schemeSyntax = `[a-z][a-z0-9+]*://`
	hostSyntax   = `[\pL\d-]+(?:\.[\pL\d-]+)+`
	ipv6Syntax   = `\[?[0-9a-fA-F]*(?::[0-9a-fA-F]*){2,}\]?`
)

// address matches an IP address or host name, with an optional scheme and port but
// no user, path or query, where a credential could be.
var address = regexp.MustCompile(`^(?:` + schemeSyntax + `)?(?:` + hostSyntax + `|` + ipv6Syntax + `)(?::\d+)?/?$`)

var addressLabels = map[string]string{"kubernetesApiAddress": "Kubernetes API", "ingressAddress": "Ingress"}

// addresses are the outputs that are safe to mirror. The rest are in the settings panel.
func addresses(out map[string]any) (facts []fleet.Fact) {
	leaves(out, nil, func(path []string, value any) {
		code := strings.Join(path, " ")
		text := jsonText(value)
		if len(facts) < maxAddressFacts && len(text) <= 255 && address.MatchString(text) && !slices.ContainsFunc(path, secretCode.MatchString) {
			facts = append(facts, fleet.Fact{Name: cmp.Or(addressLabels[code], words(code)), Value: text, Copy: true})
		}
	})
	return facts
}
