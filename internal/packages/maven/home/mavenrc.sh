# shellcheck shell=sh
# A JVM takes its home and temporary folders from the system, and sizes itself by the host's memory.
# Maven's own conf folder may hold passwords, so the sandbox has another. What MAVEN_OPTS already has comes last, and wins.
MAVEN_OPTS="-Duser.home=$HOME -Djava.io.tmpdir=${TMPDIR:-/tmp} -Dmaven.conf=$HOME/.m2/conf -XX:-UsePerfData $MAVEN_OPTS"
# The mvn script sources this file, so these are its arguments. Some builds of Maven print colours even into a pipe.
[ -t 1 ] || set -- --batch-mode "$@"

# An mvnw before 3.3 sources it too, and then downloads its own jar from wrapperUrl, whatever MVNW_REPOURL says.
through_gateway() {
	for word; do
		shift
		case $word in
		https://repo.maven.apache.org/maven2/* | https://repo1.maven.org/maven2/*) word=$MVNW_REPOURL/${word#*/maven2/} ;;
		esac
		set -- "$@" "$word"
	done
	command "$@"
}
# shellcheck disable=SC2317 # mvnw calls them.
if [ -n "${MVNW_REPOURL-}" ]; then
	if command -v wget >/dev/null; then wget() { through_gateway wget "$@"; }; fi
	if command -v curl >/dev/null; then curl() { through_gateway curl "$@"; }; fi
fi
