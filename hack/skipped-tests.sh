#!/bin/sh
# Reads the output of `go test -v`, and prints each skipped test with its package and the last line that it logged.
exec awk '
	/^=== (RUN|CONT|NAME) / { test = $3; next }
	/^ +[^ ]+\.go:[0-9]+: / { sub(/^ +/, ""); reason[test] = $0; next }
	/^ *--- SKIP: / { skipped[++count] = $3; next }
	/^(ok|FAIL) *\t/ {
		for (i = 1; i <= count; i++) print "  " $2 " " skipped[i] ": " reason[skipped[i]]
		total += count
		count = 0
		split("", reason)
	}
	END { print "Skipped tests: " total + 0 }
' "$@"
