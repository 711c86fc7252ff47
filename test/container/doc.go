// Package container starts the released image with runc, as machine-api-operator and our own manifests start it.
// Its tests have the build tag container; run them with `make test-image`.
package container
