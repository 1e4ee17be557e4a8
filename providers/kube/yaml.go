package kube

import (
	"fmt"

	yamlnodes "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

const (
	maxYAMLDepth    = 32
	maxAliasedBytes = 1 << 20
	// nodeBytes is what a value counts for beside its text.
	nodeBytes = 16
)

// YAMLConverter turns the documents of one YAML stream into JSON, as kubectl reads them. It
// measures each first, since a few kilobytes of aliases can stand for gigabytes.
type YAMLConverter struct{ aliased int }

// ToJSON converts one document. A key given twice is an error.
func (c *YAMLConverter) ToJSON(source []byte) ([]byte, error) {
	var document yamlnodes.Node
	if err := yamlnodes.Unmarshal(source, &document); err != nil {
		return nil, err
	}
	if err := c.measure(&document, -1, false); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSONStrict(source)
}

func (c *YAMLConverter) measure(node *yamlnodes.Node, depth int, aliased bool) error {
	if node.Kind == yamlnodes.AliasNode {
		node = node.Alias
		aliased = true
	}
	if aliased {
		c.aliased += nodeBytes + len(node.Value)
	}
	switch {
	case c.aliased > maxAliasedBytes:
		return fmt.Errorf("its aliases expand past the limit of %d MiB", maxAliasedBytes>>20)
	case depth > maxYAMLDepth:
		return fmt.Errorf("it is nested deeper than the limit of %d levels", maxYAMLDepth)
	}
	for _, child := range node.Content {
		if err := c.measure(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}

// ToYAML writes a value as kubectl would.
func ToYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	return string(text), err
}
