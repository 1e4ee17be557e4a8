package capi

import (
	"cmp"
	"context"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

// Check tries each listing that the mirror and the forms need.
func (p *provider) Check(ctx context.Context) []providers.Finding {
	found, err := p.rediscover(ctx)
	if err != nil {
		return []providers.Finding{providers.Checked("Cluster API is served", err,
			"See that the kubeconfig's context names a management cluster, and that its credentials are current.")}
	}
	findings := []providers.Finding{{Title: "Cluster API is served as " + found.version}}
	for _, plural := range []string{"clusters", "clusterclasses", machineDeployment.plural(), machinePool.plural(), "machines"} {
		for _, namespace := range found.namespaces {
			finding := providers.Finding{Title: "List " + plural + " in " + cmp.Or(namespace, "all namespaces")}
			switch err := p.mayList(ctx, found.resource(plural), namespace); {
			case err == nil, kube.IsNotFound(err) && plural == machinePool.plural():
			case kube.IsNotFound(err):
				finding.Problem, finding.Advice = "The CRD is not installed.", "Install or repair Cluster API's core provider."
			case kube.IsForbidden(err):
				finding.Problem, finding.Advice = "Permission is missing.", "Apply the roles that \"watchbill manifests\" prints, or list the namespaces that the credentials are for."
			default:
				finding.Problem = explain(err).Error()
			}
			findings = append(findings, finding)
		}
	}
	return findings
}
