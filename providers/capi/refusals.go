package capi

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/internal/model/fleet"
	"example.com/watchbill/internal/model/form"
	"example.com/watchbill/providers/kube"
)

// The checks here refuse what the server's dry run accepts and its controllers then cannot do.

func (e *editor) changed(after document, path []string) bool {
	return !sameJSON(valueAt(e.before, path), valueAt(after, path))
}

// checkEdit puts its refusals on the form, and returns what is only worth a warning.
func (e *editor) checkEdit(ctx context.Context, after document, effects []effect) (warnings []fleet.Consequence, err error) {
	for _, ef := range effects {
		e.checkSize(ef, after)
	}
	if e.plain.kind != "" {
		return nil, nil
	}
	e.checkFixedOnceSet(after)
	if err := e.checkRefs(ctx, after); err != nil {
		return nil, err
	}
	groups := topologyGroups(after)
	for _, ef := range effects {
		if group, kept := findGroup(groups, ef.groupID); kept && e.changed(after, ef.path()) {
			more, err := e.checkGroup(ctx, group, ef, after)
			if err != nil {
				return nil, err
			}
			warnings = append(warnings, more...)
		}
	}
	if version := digAs[string](after, "spec.topology.version"); e.changed(after, versionPath) && len(e.listedVersions()) == 0 {
		if _, seen := e.running.Load(version); !seen {
			warnings = append(warnings, warning("No machine here runs %s yet, and Watchbill cannot tell whether there is an image for it. Without one, new machines do not start.", version))
		}
	}
	if rolloutAfter := keys("spec.topology.rolloutAfter"); e.changed(after, rolloutAfter) && valueAt(after, rolloutAfter) != nil {
		warnings = append(warnings, warning("Cluster API ignores spec.topology.rolloutAfter. Use a group's action \"Replace all machines\" instead."))
	}
	for _, d := range differences(e.before, after) {
		if unfilled := unfilledVariables(d.After); len(unfilled) > 0 && len(e.typedPasswords()) == 0 {
			warnings = append(warnings, warning("%s holds %s, which is sent as it is.", showPath(d.Path), english.Some(unfilled)))
		}
	}
	return warnings, nil
}

func (e *editor) checkSize(ef effect, after document) {
	path := under(ef.path(), "replicas")
	if e.plain.kind != "" {
		path = keys("spec.replicas")
	}
	hosted := e.plain.kind == "" && e.classErr == nil && e.class.Spec.ControlPlane["machineInfrastructure"] == nil
	if ef.kind == controlPlane && !hosted && e.changed(after, path) && ef.to%2 == 0 {
		e.fail(path, "A control plane needs an odd number of machines, so that etcd can keep a majority.")
	}
}

// checkFixedOnceSet refuses changes to what running machines were set up with, and would not follow.
func (e *editor) checkFixedOnceSet(after document) {
	for _, dotted := range []string{
		"clusterNetwork.pods", "clusterNetwork.services", "clusterNetwork.serviceDomain", "clusterNetwork.apiServerPort",
		"controlPlaneEndpoint.host", "controlPlaneEndpoint.port", "controlPlaneRef", "infrastructureRef",
	} {
		path := keys("spec." + dotted)
		was := form.Format(valueAt(e.before, path))
		unset := (was == "" || was == "0") && !strings.HasPrefix(dotted, "clusterNetwork")
		if !e.creating() && !unset && e.changed(after, path) {
			e.fail(path, "This is fixed when a cluster is created. Changing it would break the running cluster.")
		}
	}
}

// checkRefs keeps a cluster from taking over, and later deleting, another's control plane or infrastructure.
func (e *editor) checkRefs(ctx context.Context, after document) error {
	for _, name := range []string{"controlPlaneRef", "infrastructureRef"} {
		path := []string{"spec", name}
		ref, _ := valueAt(after, path).(document)
		if ref == nil || !e.changed(after, path) {
			continue
		}
		if namespace := digAs[string](ref, "namespace"); namespace != "" && namespace != e.meta.Namespace {
			e.fail(under(path, "namespace"), "It must be in the cluster's own namespace.")
		}
		_, err := kube.List(ctx, e.client, e.subject.Resource, kube.Query{Namespace: e.meta.Namespace}, func(other *cluster) error {
			for _, used := range []objectRef{other.Spec.ControlPlaneRef, other.Spec.InfrastructureRef} {
				if used.Kind == ref["kind"] && used.Name == ref["name"] {
					e.fail(under(path, "name"), "This object is not free to use.")
				}
			}
			return nil
		})
		if err != nil {
			return explain(err)
		}
	}
	return nil
}

func (e *editor) checkGroup(ctx context.Context, group groupSpec, ef effect, after document) (warnings []fleet.Consequence, err error) {
	at := func(dotted string) []string { return under(group.path(), keys(groupPath(e.version(), dotted))...) }
	annotations := e.annotationsOf(group)
	bounds, autoscaled := autoscaling(annotations)
	if e.changed(after, at("replicas")) || e.changed(after, at("metadata")) {
		isCleared := group.fields["replicas"] == nil && e.changed(after, at("replicas"))
		switch {
		case autoscaled && group.fields["replicas"] != nil:
			e.fail(at("replicas"), fixedCountRefusal, group.title())
		case isCleared && !autoscaled && annotations[annotationManagedBy] == "":
			e.fail(at("replicas"), "Enter a number. Without one, Cluster API would leave %s with a single machine.", group.title())
		case !autoscaled && annotations[annotationMinSize]+annotations[annotationMaxSize] != "", bounds.min > bounds.max, bounds.min < 0:
			e.fail(at("metadata.annotations"), "The autoscaler needs both a minimum and a maximum, as whole numbers, the minimum no larger.")
		}
	}
	if ef.heldAt != "" && !e.changed(after, versionPath) && slices.ContainsFunc(differences(valueAt(e.before, group.path()), group.fields), isNotAboutHolding) {
		e.fail(group.path(), "%s is held at %s, and Cluster API applies no change to it until it is released. Release it with Upgrade first.", group.title(), ef.heldAt)
	}
	limit := at("healthCheck.remediation.triggerIf.unhealthyLessThanOrEqualTo")
	if text, isShare := strings.CutSuffix(form.Format(valueAt(after, limit)), "%"); isShare && (e.changed(after, limit) || ef.from != ef.to) {
		if share, err := strconv.Atoi(text); err == nil && ef.to > 0 && share*ef.to < 100 {
			warnings = append(warnings, warning("%d%% of %s rounds down to none, so %s is never repaired.", share, machines(ef.to), group.title()))
		}
	}
	if template := at("healthCheck.remediation.templateRef"); e.changed(after, template) && valueAt(after, template) != nil {
		more, err := e.checkTemplate(ctx, template, after)
		return append(warnings, more...), err
	}
	return warnings, nil
}

func isNotAboutHolding(d difference) bool {
	return !slices.Contains(d.Path, annotationDeferUpgrade) && !slices.Contains(d.Path, annotationHoldUpgrade)
}

func (e *editor) checkTemplate(ctx context.Context, path []string, after document) ([]fleet.Consequence, error) {
	var template objectRef
	if err := recast(valueAt(after, path), &template); err != nil {
		return nil, err
	}
	if !strings.Contains(template.APIVersion, "/") || template.Kind == "" || !dnsName.MatchString(template.Name) {
		e.fail(path, "Give the template's API version with its group, its kind and its name.")
		return nil, nil
	}
	ref, err := e.resolve(ctx, e.meta.Namespace, template)
	if err == nil {
		err = e.client.Get(ctx, ref, nil)
	}
	switch {
	case kube.IsForbidden(err):
		return []fleet.Consequence{warning("Watchbill may not look for the %s %s. If it is missing, nothing is repaired.", template.Kind, template.Name)}, nil
	case kube.IsNotFound(err) || apperr.CodeOf(err) == apperr.NotFound:
		e.fail(under(path, "name"), "There is no %s %s in %s, so nothing would be repaired.", template.Kind, template.Name, e.meta.Namespace)
		return nil, nil
	}
	return nil, explain(err)
}

var errInvalid = apperr.Errorf(apperr.Invalid, "Some values need another look.")

// refusal puts the causes of a failed dry run beside their fields.
func (e *editor) refusal(err error, sent document) error {
	status, answered := errors.AsType[*kube.StatusError](err)
	if !answered {
		return err
	}
	scrub := func(message string) string {
		for _, password := range e.typedPasswords() {
			message = strings.ReplaceAll(message, password, form.Mask)
		}
		return message
	}
	switch {
	case status.Code == http.StatusConflict && e.creating():
		e.fail(keys("metadata.name"), "This name is taken in %s.", e.meta.Namespace)
	case status.Code == http.StatusNotFound && e.creating():
		e.fail(keys("metadata.namespace"), "There is no such namespace.")
	case status.Code == http.StatusNotFound:
		return errClusterGone
	case status.Code == http.StatusConflict || kube.IsTestFailed(err) && !strings.Contains(status.Message, "denied"):
		return apperr.Errorf(apperr.Unavailable, "The cluster changed just now. Try again.")
	case status.Code == http.StatusUnprocessableEntity && len(status.Details.Causes) > 0:
		for _, cause := range status.Details.Causes {
			field, exact := e.fieldAt(parsePath(cause.Field, sent))
			if message := upperFirst(scrub(withoutEcho(cause.Message))); exact {
				field.Fail("%s", message)
			} else {
				field.Fail("%s: %s", cause.Field, message)
			}
		}
	case status.Code == http.StatusBadRequest || status.Code < http.StatusInternalServerError && strings.Contains(status.Message, "denied"):
		e.form.Fail("The management cluster refuses this: %s", scrub(status.Message))
	default:
		return explain(err)
	}
	return errInvalid
}

// withoutEcho drops the value that Kubernetes repeats before its reason: it is in the field, and may hold a password.
func withoutEcho(message string) string {
	message = echo.ReplaceAllString(message, "")
	return strings.TrimSuffix(strings.TrimPrefix(message, "Forbidden: "), ".") + "."
}

var echo = regexp.MustCompile(`^(Invalid|Unsupported) value: ("(\\.|[^"\\])*"|\{.*\}|\[.*\]|[^:]*): `)
