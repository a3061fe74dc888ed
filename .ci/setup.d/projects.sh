# shellcheck shell=bash
apt_need git maven
