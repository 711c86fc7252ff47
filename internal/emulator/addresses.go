package emulator

import compute "google.golang.org/api/compute/v1"

type address struct {
	compute.Address
	stored
	release func()
}
