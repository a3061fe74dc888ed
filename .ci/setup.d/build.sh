# shellcheck shell=bash
# The compilers whose shared work internal/lang/build tests.
apt_need g++ default-jdk-headless
