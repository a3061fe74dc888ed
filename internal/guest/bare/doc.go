// Package bare runs system calls in processes that have no Go runtime, and so cost next to nothing to start.
//
// The guest lists the calls, with all their arguments, in a Script. That lies in memory which it shares with
// every such process, so a process has only to step through it. There are three kinds:
//
//	a child    makes a script's calls, of which the last is an exec
//	Launcher   a long-lived fork of the guest, from before that has read anything of a run
//	Init       the first process of one sandbox. It shares the launcher's memory and never the guest's.
//
// The launcher and an init share the guest's descriptors, make each script that it gives them, and report their children's ends.
package bare
