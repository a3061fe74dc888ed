# shellcheck shell=bash
apt_need python3 gcc g++ bubblewrap procps shellcheck
conda_need lint golangci-lint
