package command

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker in make dist.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("watchbill %s %s %s/%s\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
