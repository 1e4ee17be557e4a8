package capi

import (
	"strings"

	"example.com/watchbill/providers/kube"
)

const (
	annotationArgoTracking = "argocd.argoproj.io/tracking-id"
	labelArgoInstance      = "argocd.argoproj.io/instance"
	labelInstance          = "app.kubernetes.io/instance"
	labelFluxKustomization = "kustomize.toolkit.fluxcd.io/"
	labelFluxRelease       = "helm.toolkit.fluxcd.io/"
	annotationLastApplied  = "kubectl.kubernetes.io/last-applied-configuration"
)

// gitOwner names the GitOps tool that would revert a write to the object, or is "".
func gitOwner(kind string, meta kube.Metadata) string {
	if owner, said := meta.Annotations[annotationGitOwner]; said {
		if strings.EqualFold(owner, "none") {
			return ""
		}
		return owner
	}
	labels := meta.Labels
	if name := labels[labelFluxKustomization+"name"]; name != "" {
		return "Flux Kustomization " + labels[labelFluxKustomization+"namespace"] + "/" + name
	}
	if name := labels[labelFluxRelease+"name"]; name != "" {
		return "Flux HelmRelease " + labels[labelFluxRelease+"namespace"] + "/" + name
	}
	if id, tracked := meta.Annotations[annotationArgoTracking]; tracked {
		// Argo CD disowns an object to which the annotation was merely copied.
		if app, ok := strings.CutSuffix(id, ":"+apiGroup+"/"+kind+":"+meta.Namespace+"/"+meta.Name); ok {
			return "Argo CD application " + app
		}
		return ""
	}
	if app := labels[labelArgoInstance]; app != "" {
		return "Argo CD application " + app
	}
	// Charts set the common label too. Argo CD applies as kubectl does, and Helm does not.
	if app := labels[labelInstance]; app != "" && meta.Annotated(annotationLastApplied) && !meta.Annotated("meta.helm.sh/release-name") {
		return "Argo CD application " + app
	}
	return ""
}

// isToolKey tells the labels and annotations by which deployment tools mark
// their objects. Forms neither show nor change them.
func isToolKey(key string) bool {
	for _, prefix := range []string{"argocd.argoproj.io/", labelFluxKustomization, labelFluxRelease, "meta.helm.sh/", annotationLastApplied} {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}
