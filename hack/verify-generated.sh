#!/bin/sh
# Fails if `go generate` changes a file. Uncommitted work does not count as a change.
set -eu
cd "$(dirname "$0")/.."

checksums() {
	git ls-files -z --cached --others --exclude-standard | xargs -0 cksum 2>/dev/null | sort -k 3
}

before=$(mktemp)
trap 'rm -f "$before"' EXIT
checksums >"$before"
go generate ./...
if ! checksums | diff "$before" -; then
	echo "Generated files were out of date. They are regenerated now; commit them." >&2
	exit 1
fi
