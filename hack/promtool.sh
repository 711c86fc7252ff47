#!/bin/sh
# Runs promtool: the one on the PATH, or else Debian's, unpacked into the user's cache folder.
set -eu
if command -v promtool >/dev/null; then
	exec promtool "$@"
fi

cache=${XDG_CACHE_HOME:-$HOME/.cache}/gce-actuator
if [ ! -x "$cache/promtool" ]; then
	if ! command -v apt-get >/dev/null; then
		echo "promtool is not on the PATH; install Prometheus, which comes with it." >&2
		exit 1
	fi
	echo "Fetching promtool from the system's package sources into $cache (only this once)." >&2
	mkdir -p "$cache"
	work=$(mktemp -d "$cache/promtool.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	mkdir -p "$work/lists/partial"
	# Lists of its own let apt work without root, and leave the system's as they are.
	apt() { apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)" "$@" >&2; }
	(
		cd "$work"
		apt update
		# Newer releases package it apart from the server.
		apt download promtool 2>/dev/null || apt download prometheus
		dpkg-deb --extract ./*.deb unpacked
	)
	mv "$work/unpacked/usr/bin/promtool" "$cache/promtool"
fi
"$cache/promtool" "$@"
