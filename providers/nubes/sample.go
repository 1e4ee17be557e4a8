package nubes

import (
	"context"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/sample"
)

// sampledJobs is more than one, since a job that still runs shows no outcome.
const sampledJobs = 3

var (
	instanceNeeds = []string{"instanceUid", "displayName", "serviceId", "explainedStatus"}
	paramNeeds    = []string{"svcOperationCfsParamId", "svcOperationCfsParam"}
	paramUses     = []string{"isRequired"}
	paramValues   = sample.Values{"dataType": isKnownDataType}
)

// sampledCalls are all the reads that the adapter makes.
var sampledCalls = []sample.Call{
	{
		Title: "Instances", Path: "/instances", Records: "results[]",
		Needs: instanceNeeds, Uses: []string{"isDeleted", "lastOperationUid"},
		Values: sample.Values{"explainedStatus": isKnownStatus, "instanceConfigDtCreated": isTime},
	},
	{
		Title: "One instance", Path: "/instances/{uid}", Records: "instance", Needs: instanceNeeds,
		Values:    sample.Values{"explainedStatus": isKnownStatus},
		Uses:      []string{"descr", "operationIsPending", "operationIsInProgress", "availableOperations[].operation", "state.params"},
		Unsampled: "No instance was found.",
	},
	{
		Title: "A service", Path: "/services/{id}", Records: "svc",
		Needs: []string{"operations", "operations[].svcOperationId", "operations[].operation"},
	},
	{
		Title: "An operation's form", Path: "/instanceOperations/default/{id}", Records: "svcOperation.cfsParams[]",
		Needs: paramNeeds, Uses: paramUses, Values: paramValues,
		Unsampled: "No service with a create or modify operation was found.", Without: "The older API's call is used instead.",
	},
	{
		Title: "An operation's form in the older API", Path: "/serviceOperation/{id}", Records: "svcOperation.cfsParams[]",
		Needs: paramNeeds, Uses: paramUses, Values: paramValues, Unsampled: "It is read only where the gateway lacks the newer call.",
	},
	{
		Title: "A job", Path: "/instanceOperations/{uid}", Records: "instanceOperation",
		Needs: []string{"operation"}, Uses: []string{"isSuccessful", "stages"},
		Values:    sample.Values{"dtSubmit": isTime, "dtFinish": isTime},
		Unsampled: "No instance with a job was found.",
	},
	{Title: "A draft's validation", Path: "/instanceOperations/{uid}/validate-cfs", Unsampled: "It needs a draft, which only a write makes."},
	{Title: "An instance's secrets", Path: "/instances/{uid}/vault/{name}", Unsampled: "It would reveal a secret, so it is never read."},
}

func (scalar) DecodesLike() any { return sample.Scalar }

func isTime(text string) bool { return !scalar(text).isSet() || !scalar(text).time().IsZero() }

func isKnownStatus(status string) bool {
	in := instance{listed: listed{Status: scalar(status)}}
	return in.isDeleted() || in.status().Health != fleet.Unknown
}

func isKnownDataType(name string) bool {
	p := param{DataType: scalar(name)}
	return p.kind() != kindText || strings.EqualFold(p.DataType.text(), "string")
}

// List gives the instances without reading each.
func (p *provider) List(ctx context.Context) (clusters []fleet.Cluster, err error) {
	for _, id := range p.services {
		rows, err := p.api.instances(providers.Watching(ctx), liveOf(id))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			clusters = append(clusters, p.cluster(row))
		}
	}
	return clusters, nil
}

// Sample reads one of everything for each service, with the code that polls and forms use.
func (p *provider) Sample(ctx context.Context) []sample.Result {
	s := sample.New(sampledCalls)
	for _, id := range p.services {
		p.sampleInstance(ctx, s, id)
		p.sampleForms(ctx, s, id)
	}
	return s.Results()
}

func (p *provider) sampleForms(ctx context.Context, s *sample.Sampler, id int) {
	described := sample.Read(ctx, s, func(ctx context.Context) (service, error) { return p.api.service(ctx, id) })
	for _, name := range []string{opCreate, opModify} {
		if op, found := findOperation(described.Operations, name); found {
			sample.Read(ctx, s, func(ctx context.Context) ([]param, error) { return p.api.params(ctx, op) })
		}
	}
}

func (p *provider) sampleInstance(ctx context.Context, s *sample.Sampler, id int) {
	rows := sample.Read(ctx, s, func(ctx context.Context) ([]listed, error) { return p.api.instances(ctx, liveOf(id)) })
	if len(rows) == 0 {
		return
	}
	// A running instance has all its parameters.
	running := sample.Prefer(rows, func(row listed) bool { return row.is(statusRunning) })
	s.Try(ctx, func(ctx context.Context) error {
		in, err := p.api.instance(ctx, running[0].UID)
		if err == nil && id == serviceShturval && in.is(statusRunning) && len(nodeGroups(in.State.Params)) == 0 {
			return unexpected("the parameters of a running Shturval cluster name no nodes")
		}
		return err
	})
	rows = slices.DeleteFunc(rows, func(row listed) bool { return !row.LastJob.isSet() })
	for _, row := range rows[:min(len(rows), sampledJobs)] {
		sample.Read(ctx, s, func(ctx context.Context) (job, error) { return p.api.job(ctx, row.LastJob.text()) })
	}
}
