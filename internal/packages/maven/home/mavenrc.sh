# shellcheck shell=sh
# A JVM takes its home and temporary folders from the system, and sizes itself by the host's memory.
# Maven's own conf folder may hold passwords, so the sandbox has another. What MAVEN_OPTS already has comes last, and wins.
MAVEN_OPTS="-Duser.home=$HOME -Djava.io.tmpdir=${TMPDIR:-/tmp} -Dmaven.conf=$HOME/.m2/conf -XX:-UsePerfData $MAVEN_OPTS"
# The mvn script sources this file, so these are its arguments. Some builds of Maven print colours even into a pipe.
[ -t 1 ] || set -- --batch-mode "$@"
