#!/bin/sh
# Runs the pinned golangci-lint, installing it in the user's cache folder on first use.
set -eu
version=2.12.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/gce-actuator/lint
linter=$prefix/bin/golangci-lint

# Cached findings hold absolute paths, so a cache shared between checkouts reports on the wrong files.
export GOLANGCI_LINT_CACHE="${GOLANGCI_LINT_CACHE:-$prefix-cache/$(pwd -P | cksum | cut -d ' ' -f 1)}"

# conda-forge's build calls itself "devel", so its package record is asked instead.
installed() {
	[ -x "$linter" ] || return 1
	ls "$prefix/conda-meta/golangci-lint-$version"-*.json >/dev/null 2>&1 || "$linter" version | grep -qF "$version "
}

if ! installed; then
	echo "Installing golangci-lint $version in $prefix" >&2
	rm -rf "$prefix"
	if ! { command -v micromamba >/dev/null &&
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "golangci-lint=$version"; }; then
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	fi
fi
exec "$linter" "$@"
