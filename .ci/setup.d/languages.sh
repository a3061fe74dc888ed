# shellcheck shell=bash
# The languages that are cheap to install and to run. scripts/languages.sh tests them all.
apt_need ruby php-cli lua5.4 tcl sqlite3 chicken-bin sbcl
export SANDPIT_TEST_LANGUAGES="go cpp java rust scheme lisp"
