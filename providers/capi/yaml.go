package capi

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"example.com/watchbill/internal/model/english"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/kube"
)

const maxManifestBytes = 1 << 20

// placeholder matches clusterctl's ${NAME} and ${NAME:=default}.
var placeholder = regexp.MustCompile(`\$\{\s*([A-Za-z_][A-Za-z0-9_]*)[^{}\n]*\}`)

// readManifest finds the one Cluster in a YAML or JSON stream, which it reads as
// kubectl would. The notes name the documents left aside and the variables left unfilled.
func readManifest(data []byte) (object document, notes []string, err error) {
	if len(data) > maxManifestBytes {
		return nil, nil, fmt.Errorf("the manifest is larger than the limit of %d MiB", maxManifestBytes>>20)
	}
	documents, err := splitManifest(data)
	if err != nil {
		return nil, nil, err
	}
	var clusters []document
	var clusterNames, others []string
	for _, d := range documents {
		group, _, _ := strings.Cut(digAs[string](d, "apiVersion"), "/")
		if name := digAs[string](d, "metadata.name"); d["kind"] == "Cluster" && group == apiGroup {
			clusters, clusterNames = append(clusters, d), append(clusterNames, name)
		} else {
			others = append(others, strings.TrimSpace(cmp.Or(digAs[string](d, "kind"), "a document without a kind")+" "+name))
		}
	}
	switch {
	case len(documents) == 0:
		return nil, nil, errors.New("the manifest is empty")
	case len(clusters) == 0:
		return nil, nil, fmt.Errorf("the manifest has no Cluster of %s, only: %s", apiGroup, english.Some(others))
	case len(clusters) > 1:
		return nil, nil, fmt.Errorf("the manifest has %d Clusters (%s); give one at a time", len(clusters), english.Some(clusterNames))
	}
	object = clusters[0]
	if version := object["apiVersion"]; version != apiGroup+"/"+v1beta1 && version != apiGroup+"/"+v1beta2 {
		return nil, nil, fmt.Errorf("the Cluster's apiVersion is %v; Watchbill reads %s and %s", version, v1beta1, v1beta2)
	}
	if len(others) > 0 {
		notes = append(notes, "Left aside, and not applied: "+english.Some(others)+".")
	}
	if unfilled := unfilledVariables(object); len(unfilled) > 0 {
		notes = append(notes, "Still to be filled in: "+english.Some(unfilled)+".")
	}
	return object, notes, nil
}

func splitManifest(data []byte) ([]document, error) {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(providers.Text(data))
	stream := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	var documents []document
	var converter kube.YAMLConverter
	for number := 1; ; number++ {
		source, err := stream.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		var value any
		if err == nil {
			value, err = parseYAML(&converter, source)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
		switch object, ok := value.(document); {
		case value == nil:
		case !ok:
			return nil, fmt.Errorf("document %d is not a Kubernetes object: it should have apiVersion, kind and metadata", number)
		case object["kind"] == "List":
			documents = append(documents, objectsAt(object, "items")...)
		default:
			documents = append(documents, object)
		}
	}
}

func parseYAML(converter *kube.YAMLConverter, source []byte) (value any, err error) {
	encoded, err := converter.ToJSON(source)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, likelyCause(source))
	}
	err = decodeJSON(encoded, &value)
	return value, err
}

// likelyCause puts a name to the mistakes of which the parser says only that it met a bad character.
func likelyCause(source []byte) string {
	if _, err := new(kube.YAMLConverter).ToJSON(placeholder.ReplaceAll(source, []byte("x"))); err == nil && placeholder.Match(source) {
		return fmt.Sprintf("; it still holds variables such as %s, so fill them in first", placeholder.Find(source))
	}
	for _, mistake := range [][2]string{
		{"```", "remove the ``` lines around it"},
		{"\n\t", "indent with spaces, not tabs"},
		{"\u00a0", "it has non-breaking spaces, as text copied from a web page may"},
	} {
		if strings.Contains("\n"+string(source), mistake[0]) {
			return "; " + mistake[1]
		}
	}
	return ""
}

func children(value any) []any {
	if object, ok := value.(document); ok {
		return slices.Collect(maps.Values(object))
	}
	list, _ := value.([]any)
	return list
}

func unfilledVariables(value any) (names []string) {
	if text, ok := value.(string); ok {
		for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
			names = append(names, "${"+match[1]+"}")
		}
	}
	for _, child := range children(value) {
		names = append(names, unfilledVariables(child)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// declared returns what a person would keep in Git of an object: nothing that
// the server, its controllers or a deployment tool added.
func declared(object document) document {
	clean := document{"apiVersion": object["apiVersion"], "kind": object["kind"]}
	put(clean, clone(object["spec"]), "spec")
	for _, key := range []string{"name", "namespace"} {
		put(clean, dig(object, "metadata."+key), "metadata", key)
	}
	for _, section := range []string{"labels", "annotations"} {
		for key, value := range digAs[document](object, "metadata."+section) {
			if !isToolKey(key) && !isControllerKey(object, key) {
				put(clean, value, "metadata", section, key)
			}
		}
	}
	if dig(object, "spec.topology") != nil {
		put(clean, nil, "spec", "controlPlaneRef")
		put(clean, nil, "spec", "infrastructureRef")
	}
	return clean
}

// isControllerKey tells the labels and annotations that Cluster API or Watchbill keeps on an object for its own use.
func isControllerKey(object document, key string) bool {
	return key == labelCluster && object["kind"] == "Cluster" || key == "topology.cluster.x-k8s.io/owned" || key == annotationCreatedBy ||
		key == "cluster.x-k8s.io/conversion-data" || key == "runtime.cluster.x-k8s.io/pending-hooks" ||
		strings.HasPrefix(key, "topology.internal.cluster.x-k8s.io/") || strings.HasPrefix(key, "machinedeployment.clusters.x-k8s.io/")
}

func toYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return string(text), err
}
