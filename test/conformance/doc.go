// Package conformance checks the emulator and the controller against gcloud, a client that Google
// wrote. Its tests need the build tag conformance; `make conformance` runs them.
package conformance
