#!/usr/bin/env bash
# Tries Sandpit on the commonest user's host: Debian's own kernel with systemd,
# cgroup v2 and an ordinary user's login session, under qemu with no network.
#
# Run it as root, with Go, debootstrap, e2fsprogs and qemu-system-x86 installed:
#
#	scripts/try-in-vm.sh FOLDER [PART...]
#
# FOLDER keeps the Debian system (about 1.5 GB) for the next run, and trial.log, which grows
# as the machine runs. With no PART, all of these run. "Both" is the user and root.
#
#	quick       the sandpit command, and for both the test that a run finds nothing of an earlier one
#	nested      the safety suite within a fork server, for both
#	everyday    the everyday cases that need no package or missing toolchain, for both
#	tiers       the sandbox and safety suites on each native tier, for the user
#	forkserver  the fork servers' tests, for the user
set -euo pipefail
work=$(realpath -m "${1:?name a folder to build the machine in}")
root=$work/root
shift
all='quick nested everyday tiers forkserver'
parts=${*:-$all}
for part in $parts; do
	[[ " $all " = *" $part "* ]] || { echo "$part is none of the parts: $all" >&2 && exit 2; }
done
cd "$(dirname "$0")/.."

if [ ! -e "$work/made" ]; then
	mkdir -p "$work"
	unshare --mount debootstrap --variant=minbase \
		--include=linux-image-amd64,systemd-sysv,dbus,dbus-user-session,libpam-systemd,python3,nodejs,gcc,g++,libc6-dev \
		bookworm "$root" >"$work/debootstrap.log"
	chroot "$root" useradd --create-home user
	touch "$work/made"
fi

export CGO_ENABLED=0
go build -o "$root/usr/local/bin/sandpit" ./cmd/sandpit
for package in sandbox sandbox/safety engine/forkserver; do
	go test -c -o "$root/usr/local/bin/${package##*/}.test" "./internal/$package"
done
go test -c -o "$root/usr/local/bin/sandpit.test" .
install -D -m 644 -t "$root/usr/local/share/sandpit/testdata" testdata/everyday.json

# Its arguments are the parts. It goes on after one that fails, since a boot is slow.
cat >"$root/usr/local/bin/trial" <<'END'
#!/bin/bash
set -uo pipefail
# A client starts a server with almost no environment.
bare() { env -i HOME="$HOME" PATH=/usr/bin /usr/local/bin/sandpit "$@"; }
export SANDPIT_TEST_STRICT=1 SANDPIT_TEST_ISOLATION=namespaces

quick() {
	if [ "$UID" = 0 ]; then
		service-trial
	else
		bare doctor | tee doctor.txt
		grep -q 'cgroup (v2)' doctor.txt
		[ "$(bare run -l python -c 'print(6 * 7)')" = 42 ]
		[ "$(bare run -l typescript -c 'const n: number = 42; console.log(n)')" = 42 ]
		bare run -l c -c 'int main(void) { return 0; }'
		bare run --memory 64MiB -l python -c 'held = b"x" * (100 << 20)' && exit 1 || [ $? = 137 ]
	fi
	safety.test -test.run EarlierRun
}

# Beneath /tmp a mount is never inherited, so the tests' folders lie elsewhere.
nested() { TMPDIR=/var/tmp SANDPIT_TEST_NESTED=1 safety.test; }

everyday() {
	cd /usr/local/share/sandpit
	SANDPIT_TEST_STRICT='' SANDPIT_TEST_CGROUPS=1 sandpit.test -test.run TestEverydayPrograms -test.v \
		-test.skip 'TestEverydayPrograms/dependencies|TestEverydayPrograms/session/plot-is-an-image' | grep -v '^=== '
}

tiers() {
	[ "$UID" != 0 ] || return 0
	for tier in namespaces landlock; do
		for suite in sandbox safety; do
			SANDPIT_TEST_ISOLATION=$tier "$suite.test"
		done
	done
}

forkserver() { [ "$UID" = 0 ] || forkserver.test -test.skip Heavy; }

no_cgroup_left() {
	sleep 2
	find /sys/fs/cgroup -name 'sandpit*' | (! grep .)
}

uname -r
stat -fc %T /sys/fs/cgroup
verdict=passed
for part in "$@" no_cgroup_left; do
	SECONDS=0
	(
		set -ex
		"$part"
	) 2>&1 | cat # On a terminal, sandpit would draw progress bars.
	status=$?
	[ $status = 0 ] || verdict=failed
	echo "== $part, as $(id -un): exit code $status after $SECONDS s"
done
echo "the trial as $(id -un) has $verdict"
END

# In root's service without Delegate=yes, the kernel's kill of one run must not stop the server.
cat >"$root/usr/local/bin/service-trial" <<'END'
#!/bin/bash
set -euxo pipefail
cat >/run/runs.jsonl <<'RUNS'
{"language": "bash", "code": "python3 -c 'import mmap; mmap.mmap(-1, 500 << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)'"}
{"language": "bash", "code": "sleep 10; echo survived"}
RUNS
systemd-run --wait --setenv HOME=/root /usr/local/bin/sandpit batch /run/runs.jsonl --output /run/results.jsonl \
	--concurrency 1 --memory 64MiB --disk 1MiB
grep -q memory_limit /run/results.jsonl
grep -q survived /run/results.jsonl
END
chmod +x "$root/usr/local/bin/trial" "$root/usr/local/bin/service-trial"

cat >"$root/etc/systemd/system/trial.service" <<END
[Unit]
After=systemd-logind.service systemd-user-sessions.service
SuccessAction=poweroff-force
FailureAction=poweroff-force

[Service]
Type=oneshot
User=user
PAMName=login
WorkingDirectory=~
ExecStartPre=+systemd-run --quiet --wait --pipe --property Delegate=yes --setenv HOME=/root /usr/local/bin/trial $parts
ExecStart=/usr/local/bin/trial $parts
StandardOutput=file:/dev/ttyS1
END
systemctl --quiet --root "$root" add-wants multi-user.target trial.service

rm -f "$work/disk"
mkfs.ext4 -q -d "$root" "$work/disk" 3G
timeout 90m qemu-system-x86_64 -accel tcg -smp 2 -m 2G -nic none -display none -no-reboot \
	-serial "file:$work/console.log" -serial "file:$work/trial.log" \
	-drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
	-kernel "$root"/boot/vmlinuz-* -initrd "$root"/boot/initrd.img-* -append 'root=/dev/vda rw console=ttyS0 quiet'
cat "$work/trial.log"
[ "$(grep -c '^the trial as .* has passed' "$work/trial.log")" = 2 ]
