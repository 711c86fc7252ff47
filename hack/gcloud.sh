#!/bin/sh
# Prints the path of the gcloud that the conformance tests use, installing it on first use.
set -eu

version=588.0.0
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/gce-actuator/gcloud-$version

# The marker is written last, so that an interrupted installation is done again.
if [ ! -e "$prefix/complete" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "Install micromamba, or name a gcloud of your own: make conformance GCLOUD=/path/to/gcloud" >&2
		exit 1
	fi
	echo "Fetching gcloud $version from conda-forge into $prefix (only this once)." >&2
	rm -rf "$prefix"
	micromamba create --yes --quiet --no-pyc --prefix "$prefix" --override-channels --channel conda-forge "google-cloud-sdk=$version" >&2
	touch "$prefix/complete"
fi
echo "$prefix/bin/gcloud"
