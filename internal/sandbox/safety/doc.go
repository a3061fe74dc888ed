// Package safety is the tests of what a sandbox denies. They run on the tier in
// SANDPIT_TEST_ISOLATION. Each denial has a control: the same attempt, unconfined,
// succeeds. They aim only at files, processes and loopback servers of their own.
package safety
