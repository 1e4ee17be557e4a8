package connection

import (
	"cmp"
	"context"
	"slices"

	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

// Needs are the listings without which a provider cannot work.
type Needs struct {
	Plurals []string
	// Optional are those among them whose CRD need not be installed.
	Optional []string
	// InstallAdvice is given when a CRD is missing.
	InstallAdvice string
}

// CheckAccess tries discovery, and then each listing in each namespace.
func (c *Conn) CheckAccess(ctx context.Context, needs Needs) []providers.Finding {
	found, err := c.Rediscover(ctx)
	if err != nil {
		advice := "See that the kubeconfig's context names a " + c.Product.Server + ", and that its credentials are current."
		return []providers.Finding{providers.Checked(c.Product.Title+" is served", err, advice)}
	}
	findings := []providers.Finding{{Title: c.Product.Title + " is served as " + found.Version}}
	for _, plural := range needs.Plurals {
		for _, namespace := range found.Namespaces {
			finding := providers.Finding{Title: "List " + plural + " in " + cmp.Or(namespace, "all namespaces")}
			switch err := c.mayList(ctx, found.Resource(plural), namespace); {
			case err == nil, kube.IsNotFound(err) && slices.Contains(needs.Optional, plural):
			case kube.IsNotFound(err):
				finding.Problem = "The CRD is not installed."
				finding.Advice = needs.InstallAdvice
			case kube.IsForbidden(err):
				finding.Problem = "Permission is missing."
				finding.Advice = `Apply the roles that "watchbill manifests" prints, or list the namespaces that the credentials are for.`
			default:
				finding.Problem = c.Product.Explain(err).Error()
			}
			findings = append(findings, finding)
		}
	}
	return findings
}
