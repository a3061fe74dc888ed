# shellcheck shell=bash
# The behaviour suite and the safety rules again, on the native tiers that the main
# run, which is root's, does not reach: as an ordinary user, with no cgroup, both
# with user namespaces and on a host that refuses them.
tiers=$WORK/tiers
on_exit "rm -rf $tiers"
mkdir -p "$tiers/home"
git ls-files -z | xargs -0 cp --parents -t "$tiers"
for package in . internal/sandbox internal/sandbox/safety; do
	go test -c -o "$tiers/$package/suite" "./$package"
done
go test -c -tags slow -o "$tiers/slow-suite" .
chown -R nobody "$tiers"

# run_suites TIER [WRAPPER...]
run_suites() {
	local tier=$1 package
	shift
	for package in . internal/sandbox internal/sandbox/safety; do
		echo "$tier, as $(id -un 65534): $package"
		(cd "$tiers/$package" && HOME=$tiers/home SANDPIT_TEST_CACHE=$tiers/home/cache SANDPIT_TEST_ISOLATION=$tier \
			setpriv --reuid 65534 --regid 65534 --clear-groups "$@" ./suite -test.skip "${skip:-}")
	done
}
# Go's first build takes a minute. That and the two largest tests of saved files run as root on this tier,
# and as this user on the next.
skip='TestEverydayPrograms/.*/go-first-build|TestOfThreeLargeFiles|TestEveryOneOfManyFiles' run_suites namespaces
refusing=(bwrap --dev-bind / / --unshare-user --disable-userns)
run_suites landlock "${refusing[@]}"

echo "landlock, as $(id -un 65534): people's habits"
# That user may be unable to reach rustup's folder.
mkdir "$tiers/rust"
cp -a "$(rustc --print sysroot)"/{bin,lib} "$tiers/rust"
(cd "$tiers" && HOME=$tiers/home PATH=$tiers/rust/bin:$PATH SANDPIT_TEST_CACHE=$tiers/home/cache SANDPIT_TEST_ISOLATION=landlock \
	setpriv --reuid 65534 --regid 65534 --clear-groups "${refusing[@]}" ./slow-suite \
	-test.run 'TestEverydayPackages|TestNotebookHabits|TestOrdinaryPrograms' -test.skip '.*/.*/.*/warm')

# Beneath /tmp a mount is never inherited, so the tests' folders lie elsewhere.
for user in 0 65534; do
	echo "namespaces within a fork server, as $(id -un $user): internal/sandbox/safety"
	(cd "$tiers/internal/sandbox/safety" && HOME=$tiers/home TMPDIR=/var/tmp SANDPIT_TEST_ISOLATION=namespaces SANDPIT_TEST_NESTED=1 \
		setpriv --reuid $user --regid $user --clear-groups ./suite)
done

echo "as root: the tests that the main run skips"
(cd "$tiers" && ./suite -test.run "$BULKY_TESTS")

echo "landlock, as root: internal/sandbox/safety"
(cd "$tiers/internal/sandbox/safety" && SANDPIT_TEST_ISOLATION=landlock ./suite)
