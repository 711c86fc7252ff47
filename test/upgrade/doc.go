// Package upgrade lets the last release start some work, kills it, and checks that the present controller carries on.
// It needs the git history, so its tests are behind the build tag upgrade. Run them with `make test-upgrade`.
package upgrade
