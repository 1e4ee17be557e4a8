// Watchbill is a self-service console for Kubernetes clusters, databases and node pools,
// with one queue in which team admins approve repairs and risky changes.
package main

import (
	"os"

	"example.com/watchbill/internal/app/command"
)

func main() {
	command.Main(os.Args[1:], command.Options{})
}
