# shellcheck shell=bash
# The compilers whose shared work internal/lang/build tests.
apt_need g++ default-jdk-headless
# testdata/programs.json links zlib. GCC's own package brings libgomp and libasan.
apt_need zlib1g-dev
