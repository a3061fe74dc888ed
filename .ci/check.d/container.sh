# shellcheck shell=bash
# The everyday cases, the safety rules and the tier's own tests, on a real engine.
on_exit "[ ! -e $WORK/engine ] || scripts/engine.sh stop $WORK/engine"
scripts/engine.sh start "$WORK/engine"
(
	export SANDPIT_TEST_ENGINE=$WORK/engine SANDPIT_TEST_ISOLATION=container SANDPIT_TEST_GUEST=$SANDPIT_BIN
	go test -count=1 ./internal/sandbox/safety &
	go test -count=1 -run 'TestEverydayPrograms' . -skip 'TestEverydayPrograms/.*/.*/warm'
	wait $!
	# The server within a container that has a memory limit. The main run has these under a plain cgroup.
	SANDPIT_TEST_ISOLATION=landlock go test -count=1 -tags slow ./internal/testing/faults -run 'TestInAPod(TheKernelKills|AGreedyRun)' -image sandpit-test
	# These count the engine's containers and restart it, so they have it to themselves.
	go test -count=1 ./internal/sandbox/container
)
scripts/engine.sh stop "$WORK/engine"
