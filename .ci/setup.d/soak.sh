# shellcheck shell=bash
# internal/testing/compatibility compares the Go API with the recorded one.
install_apidiff() {
	GOBIN=$TOOLS/apidiff go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
}
after_install install_apidiff
# Property tests draw the same cases in every run.
export RAPID_SEED=1
export PATH=$PATH:$TOOLS/apidiff
