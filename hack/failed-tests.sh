#!/bin/sh
# Reads the output of `go test -v`, and prints each failed test with the first lines that it logged.
exec awk '
	/^=== (RUN|CONT|NAME|PAUSE) / { test = $3; next }
	/^ *--- FAIL: / { print "--- FAIL: " $3; printf "%s", logged[$3]; next }
	/^ *--- (PASS|SKIP): / { next }
	/^(panic: |FAIL[:\t])/ { print substr($0, 1, 300) }
	/^(ok|FAIL) *\t/ { split("", logged); split("", lines); next }
	/^ / && ++lines[test] <= 6 { logged[test] = logged[test] substr($0, 1, 300) "\n" }
' "$@"
