#!/bin/sh
# Runs the live tests, and then deletes what the run made, however it ended. Arguments go to `go test`.
set -eu
cd "$(dirname "$0")/.."

if [ -z "${GCP_PROJECT:-}" ]; then
	echo "Nothing was run. To make VMs in a real project, at your cost: make test-live GCP_PROJECT=ID GCP_CREDENTIALS=key.json" >&2
	exit 2
fi
if [ ! -r "${GCP_CREDENTIALS:-}" ]; then
	echo "Nothing was run. GCP_CREDENTIALS must be a credentials file that can be read, such as a service account's key." >&2
	exit 2
fi

# The tests run in another folder.
absolute() { case $1 in /* | '') echo "$1" ;; *) echo "$PWD/$1" ;; esac; }
GCP_CREDENTIALS=$(absolute "$GCP_CREDENTIALS")
GCP_READER_CREDENTIALS=$(absolute "${GCP_READER_CREDENTIALS:-}")
export GCP_CREDENTIALS GCP_READER_CREDENTIALS

live() { go test -tags live -count=1 "$@" ./test/live; }
sweep() { live -timeout 30m -run '^TestCleanUp$'; }

if [ -n "${CLEAN_UP:-}" ]; then
	export LIVE_RUN="$CLEAN_UP"
	sweep
	exit
fi

LIVE_RUN=$(od -An -N4 -tx1 /dev/urandom | tr -d ' \n')
export LIVE_RUN
echo "Run $LIVE_RUN makes resources named live-$LIVE_RUN-* in $GCP_PROJECT."
echo "Should any be left, repeat this command with CLEAN_UP=$LIVE_RUN."

# With a trap, an interruption ends the tests but not this script.
trap : HUP INT TERM
status=0
live -v -timeout 90m -parallel 3 -run '^TestLive$' "$@" || status=$?
echo "Cleaning up."
sweep || status=$?
exit "$status"
