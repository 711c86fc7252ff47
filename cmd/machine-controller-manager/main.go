// Command machine-controller-manager turns Machines into Compute Engine VMs.
package main

import (
	"os"

	"github.com/gceactuator/gce-actuator/internal/manager"
)

func main() { os.Exit(manager.Main(os.Args[1:])) }
