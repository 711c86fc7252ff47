// Command clusterctlrepo writes one release of the clusterctl provider repository.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/gceactuator/gce-actuator/internal/clusterctlrepo"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: clusterctlrepo FOLDER VERSION IMAGE")
	}
	dir, err := clusterctlrepo.Write(os.Args[1], os.Args[2], os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dir)
}
