package kbcloud

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"example.com/watchbill/providers"
)

func (p *provider) Check(ctx context.Context) []providers.Finding {
	try := func(title, path, advice string) providers.Finding {
		return providers.Checked(title, p.api.get(ctx, path, nil), advice)
	}
	findings := []providers.Finding{
		try("Sign in", route("user"), "Check url, and use a user's API key: an admin key belongs to another API."),
		try("List environments", p.api.org("environments"), "Check organization, and that the key's user is a member of it."),
		try("List databases", p.api.org("clusters"), "Give the key's user a role that may list clusters."),
		try("Read engine options", route("engineOptions"), "Forms are built from the engine options, so the key must be able to read them."),
	}
	if slices.ContainsFunc(findings, func(f providers.Finding) bool { return f.Problem != "" }) {
		return findings
	}
	return append(findings, p.checkRelease(ctx)...)
}

// What each release lacks of the next one.
const (
	lacksTasks   = "It has no call for tasks, so nothing can be polled or followed."
	lacksOffline = "It cannot take an instance offline or bring one back, and has no setting for spreading replicas."
	lacksProject = "Its listing has no projects or tags, so a new database is in no team until it has been read in full."
)

// checkRelease tells the release by the calls and fields that it has, since no call names it.
func (p *provider) checkRelease(ctx context.Context) []providers.Finding {
	r := p.reader(ctx, 0)
	r.tasks(p.api.Clock.Now())
	if errors.Is(r.err, errNoTasks) {
		return []providers.Finding{{
			Title: "The server is release 2.0 or older", Problem: lacksTasks, Advice: "Upgrade KubeBlocks Cloud to release 2.2 or later.",
		}}
	}
	findings := []providers.Finding{providers.Checked("List tasks", r.err, "Give the key's user a role that may list tasks.")}

	r = p.reader(ctx, 0)
	listed := r.databases()
	if len(listed) > 0 && listed[0].Project == "" {
		tagReader := p.reader(ctx, 0)
		tagReader.tags(listed[0].ID)
		findings = append(findings, providers.Checked("Read tags", tagReader.err, "Tags can decide teams, so the key must be able to read them."))
	}
	release := r.describeRelease(listed)
	if r.err != nil {
		return append(findings, providers.Checked("Tell the server's release", r.err, ""))
	}
	return append(findings, providers.Finding{Title: "The server is release " + release})
}

func (r *reader) describeRelease(listed []database) string {
	// Release 2.3 requires this field of every environment, so it shows even while there is no database.
	type marked struct{ IPPoolProviders json.RawMessage }
	environments := read[wholeList[marked]](r, r.api.org("environments"))
	isNewest := slices.ContainsFunc(environments, func(env marked) bool { return env.IPPoolProviders != nil })
	switch {
	case len(listed) > 0 && listed[0].Project != "", len(listed) == 0 && isNewest:
		return "2.3 or later, which has all that Watchbill uses."
	case isNewest:
		return "2.3, in an early build. " + lacksProject
	case len(listed) == 0:
		return "2.1 or later. More can be told once it has a database."
	}
	if _, hasCall := r.offlineInstances(listed[0].Name); !hasCall {
		return "2.1. " + lacksOffline + " " + lacksProject
	}
	return "2.2. " + lacksProject
}
