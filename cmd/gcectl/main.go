// Command gcectl checks manifests, explains Machines and runs a local sandbox.
package main

import (
	"os"

	"github.com/gceactuator/gce-actuator/internal/cli"
)

func main() { os.Exit(cli.Main()) }
