// Package version says which build of the project is running.
package version

import "runtime/debug"

// release is set by the linker in release builds.
var release string

// String returns the release, else the module version that `go install` recorded, else "devel".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// UserAgent identifies the project to Google and to the API server.
func UserAgent() string { return "gce-actuator/" + String() }
