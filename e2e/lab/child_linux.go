package main

import "syscall"

// childAttributes gives a child its own process group, and ends it even if the lab is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
