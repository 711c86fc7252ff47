#!/bin/sh
# Prints the C compiler for the race detector: $CC, one on the PATH, or else conda-forge's gcc, which it installs on first use.
set -eu
for compiler in "${CC:-}" gcc clang; do
	if [ -n "$compiler" ] && command -v "${compiler%% *}" >/dev/null; then
		echo "$compiler"
		exit
	fi
done

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/gce-actuator/gcc
# The marker is written last, so that an interrupted installation is done again.
if [ ! -e "$prefix/complete" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "The race detector needs a C compiler. Install gcc or clang (on Debian: apt-get install gcc libc6-dev), or micromamba." >&2
		exit 1
	fi
	echo "Fetching gcc from conda-forge into $prefix (only this once)." >&2
	rm -rf "$prefix"
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge gcc >&2
	touch "$prefix/complete"
fi
echo "$prefix/bin/gcc"
