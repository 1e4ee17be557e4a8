package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const clusterAPIModule = "sigs.k8s.io/cluster-api"

// upstream holds the manifests of the Cluster API release that is linked into the lab.
type upstream []client.Object

// readUpstream reads them from the Go module cache, so that they cannot drift from the controllers.
func readUpstream(ctx context.Context) (upstream, error) {
	build, _ := debug.ReadBuildInfo()
	linked := build.Deps[slices.IndexFunc(build.Deps, func(m *debug.Module) bool { return m.Path == clusterAPIModule })]
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", linked.Path+"@"+linked.Version)
	download.Dir = os.TempDir() // Outside any module, whose go.sum it would add to.
	output, err := download.Output()
	var module struct{ Dir string }
	if err != nil || json.Unmarshal(output, &module) != nil {
		//nolint:errorlint // An exit status here is not the lab's.
		return nil, fmt.Errorf("finding the source of %s with the go command: %v %s", linked.Path, err, output)
	}
	config := filepath.Join(module.Dir, "core", "config")
	files, err := filepath.Glob(filepath.Join(config, "crd", "bases", "*.yaml"))
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"rbac/role.yaml", "rbac/aggregated_role.yaml", "webhook/manifests.yaml"} {
		files = append(files, filepath.Join(config, name))
	}
	var all upstream
	for _, file := range files {
		objects, err := readObjects(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

func readObjects(path string) ([]client.Object, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var objects []client.Object
	for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
		var document unstructured.Unstructured
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		typed, err := scheme.New(document.GroupVersionKind())
		if err != nil {
			return nil, err
		}
		if err := scheme.Convert(&document, typed, nil); err != nil {
			return nil, err
		}
		objects = append(objects, typed.(client.Object))
	}
}

// installBare installs the core CRDs with one version each, which needs no conversion webhook.
func (l *lab) installBare(ctx context.Context) error {
	manifests, err := readUpstream(ctx)
	if err != nil {
		return err
	}
	objects := fakeDefinitions()
	for _, object := range manifests {
		crd, ok := object.(*apiextensionsv1.CustomResourceDefinition)
		if !ok || crd.Spec.Group != clusterv1.GroupVersion.Group {
			continue
		}
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
			return v.Name != l.bare
		})
		crd.Spec.Versions[0].Served, crd.Spec.Versions[0].Storage = true, true
		objects = append(objects, crd)
	}
	return l.install(ctx, objects)
}

// installFull installs what a release would, with the webhooks at webhookURL.
func (l *lab) installFull(ctx context.Context, webhookURL string) error {
	manifests, err := readUpstream(ctx)
	if err != nil {
		return err
	}
	redirect := func(hook *admissionv1.WebhookClientConfig) {
		*hook = admissionv1.WebhookClientConfig{URL: new(webhookURL + *hook.Service.Path), CABundle: l.certificate}
	}
	for _, object := range manifests {
		switch o := object.(type) {
		case *apiextensionsv1.CustomResourceDefinition:
			if o.Spec.Group == clusterv1.GroupVersion.Group {
				o.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
					Strategy: apiextensionsv1.WebhookConverter,
					Webhook: &apiextensionsv1.WebhookConversion{
						ConversionReviewVersions: []string{"v1"},
						ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: new(webhookURL + "/convert"), CABundle: l.certificate},
					},
				}
			}
		case *admissionv1.MutatingWebhookConfiguration:
			for i := range o.Webhooks {
				redirect(&o.Webhooks[i].ClientConfig)
			}
		case *admissionv1.ValidatingWebhookConfiguration:
			for i := range o.Webhooks {
				redirect(&o.Webhooks[i].ClientConfig)
			}
		case *rbacv1.ClusterRole:
			if o.AggregationRule == nil {
				o.Labels = map[string]string{"cluster.x-k8s.io/aggregate-to-manager": "true"}
			}
		}
	}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: managerUser},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "aggregated-manager-role"},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: managerUser}},
	}
	return l.install(ctx, append(append(fakeDefinitions(), manifests...), binding))
}

// install creates what is missing, and waits until the kinds among it are served.
func (l *lab) install(ctx context.Context, objects []client.Object) error {
	for _, object := range objects {
		if err := client.IgnoreAlreadyExists(l.admin.Create(ctx, object)); err != nil {
			return fmt.Errorf("installing %s: %w", object.GetName(), err)
		}
	}
	return await(ctx, "the CRDs", func() error {
		for _, object := range objects {
			if crd, ok := object.(*apiextensionsv1.CustomResourceDefinition); ok {
				if _, err := l.admin.RESTMapper().RESTMapping(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// fakeDefinitions are schemaless CRDs for the fake providers' kinds and their templates.
func fakeDefinitions() []client.Object {
	var crds []client.Object
	for _, kind := range []schema.GroupVersionKind{fakeCluster, fakeMachine, fakePool, fakeConfig, fakeControlPlane} {
		for _, name := range []string{kind.Kind, kind.Kind + "Template"} {
			plural := strings.ToLower(name) + "s"
			crds = append(crds, &apiextensionsv1.CustomResourceDefinition{
				ObjectMeta: metav1.ObjectMeta{Name: plural + "." + kind.Group, Labels: map[string]string{contractLabel: kind.Version}},
				Spec: apiextensionsv1.CustomResourceDefinitionSpec{
					Group: kind.Group,
					Scope: apiextensionsv1.NamespaceScoped,
					Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: name, Plural: plural},
					Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
						Name: kind.Version, Served: true, Storage: true,
						Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
						Schema: &apiextensionsv1.CustomResourceValidation{
							OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
						},
					}},
				},
			})
		}
	}
	return crds
}
