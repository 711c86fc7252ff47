// Package nodes boots the emulator's VMs as real nodes, and builds clusters of them from the shipped template.
// Its tests have the build tag nodes; run them with `make test-nodes`.
package nodes
