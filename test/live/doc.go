// Package live runs the life cycle in a real Google Cloud project, and asks it the questions that
// Google's documentation leaves open. Only tests with the build tag live leave this machine, and
// only with GCP_PROJECT; `make test-live` runs them. The others check the probes against the emulator.
package live
