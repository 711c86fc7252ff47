// Package budget holds the tests that keep the cost of a Machine, in calls to Google and in writes to
// the API server, from growing unnoticed. test/bench measures the times.
package budget
