package command

import (
	"fmt"

	"example.com/watchbill/providers/capi/manifests"
)

type manifestsCommand struct {
	ReadOnly    bool `help:"Grant only what is needed to watch."`
	Kubeconfigs bool `help:"Also grant reading workload clusters' kubeconfigs."`
}

func (c manifestsCommand) Run() error {
	_, err := fmt.Printf("%s", manifests.YAML(manifests.Options{ReadOnly: c.ReadOnly, Kubeconfigs: c.Kubeconfigs}))
	return err
}
