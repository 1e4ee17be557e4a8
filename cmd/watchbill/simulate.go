package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.yaml.in/yaml/v3"

	"example.com/watchbill/internal/demo"
	"example.com/watchbill/internal/disk"
	"example.com/watchbill/providers"
)

type simulateCommand struct {
	Provider    string        `arg:"" help:"capi, kbcloud, ack or nubes."`
	Listen      string        `required:"" help:"The loopback address to listen on." placeholder:"ADDR"`
	Metadata    string        `type:"existingdir" help:"Serve the engine options or service definitions in this folder, one JSON file each." placeholder:"DIR"`
	WriteConfig string        `help:"Write a config with which serve uses the simulator. Its credentials go into FILE.d." placeholder:"FILE"`
	Clusters    uint          `default:"6" help:"How many clusters to start with." placeholder:"N"`
	Pace        time.Duration `default:"1s" help:"How long one stage of simulated work takes."`
}

func (c simulateCommand) Run(ctx context.Context) (err error) {
	vendor, err := findVendor(c.Provider)
	if err != nil {
		return err
	}
	credentials := c.WriteConfig + ".d"
	if c.WriteConfig == "" {
		if credentials, err = os.MkdirTemp("", "watchbill-simulator-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(credentials)) }()
	}
	world := demo.NewWorld()
	defer func() { err = errors.Join(err, world.Close()) }()
	url, err := world.Add(vendor, providers.SimOptions{Clusters: int(c.Clusters), MetadataDir: c.Metadata, Pace: c.Pace}, c.Listen, credentials)
	if err != nil {
		return err
	}
	if c.WriteConfig != "" {
		file, err := yaml.Marshal(world.Config)
		if err != nil {
			return err
		}
		if err := disk.Write(c.WriteConfig, file); err != nil {
			return err
		}
	}
	fmt.Printf("Simulating %s at %s, with credentials in %s\n", vendor.Title, url, credentials)
	<-ctx.Done()
	return nil
}
