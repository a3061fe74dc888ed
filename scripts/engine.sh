#!/usr/bin/env bash
# Runs a private Docker engine for tests and benchmarks. It needs root and
# Debian's docker.io, touches no firewall rule and cannot pull from outside.
#
#   scripts/engine.sh start DIR [--no-image]     its socket is DIR/docker.sock
#   scripts/engine.sh restart DIR
#   scripts/engine.sh stop DIR                   also removes DIR
#
# It holds one image, sandpit-test, made of this machine's toolchains and tagged
# with the stock names too.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
dir=$(realpath -m "${2:?usage: engine.sh start|restart|stop DIR}")
cgroup=sandpit-engine-$(cksum <<<"$dir" | cut -d' ' -f1)
export DOCKER_HOST=unix://$dir/docker.sock DOCKER_CONFIG=$dir/client

# await LOG COMMAND...
await() {
	local deadline=$((SECONDS + 120))
	until "${@:2}" >/dev/null 2>&1; do
		if ((SECONDS > deadline)); then
			tail "$dir/$1" >&2
			return 1
		fi
		sleep 0.1
	done
}

# running NAME says whether the pid in NAME.pid is still that of this engine's program.
running() { grep -qsF "$dir/" "/proc/$(cat "$dir/$1.pid" 2>/dev/null || echo none)/cmdline"; }
ended() { ! running "$1"; }

end() {
	if running "$1"; then
		kill "$(cat "$dir/$1.pid")"
		await "$1.log" ended "$1"
	fi
}

start_containerd() {
	# Without one of its own, dockerd would use the machine's.
	printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n' >"$dir/containerd.toml"
	containerd --config "$dir/containerd.toml" --address "$dir/containerd.sock" --root "$dir/containerd" --state "$dir/state" \
		</dev/null >"$dir/containerd.log" 2>&1 &
	echo $! >"$dir/containerd.pid"
	await containerd.log test -S "$dir/containerd.sock"
}

start_dockerd() {
	cat >"$dir/daemon.json" <<-END
		{"deprecated-key-path": "$dir/key.json",
		 "runtimes": {"second": {"path": "runc"}, "runsc": {"path": "runsc", "runtimeArgs": ["--network=none"]}}}
	END
	# Nothing can listen on port 0, so only a registry on loopback is reached.
	HTTP_PROXY=http://127.0.0.1:0 HTTPS_PROXY=http://127.0.0.1:0 NO_PROXY=127.0.0.1 \
		dockerd --host "$DOCKER_HOST" --config-file "$dir/daemon.json" --containerd "$dir/containerd.sock" \
		--data-root "$dir/data" --exec-root "$dir/exec" --pidfile "$dir/dockerd.pid" --cgroup-parent="$cgroup" \
		--iptables=false --ip6tables=false --ip-forward=false --ip-masq=false --bridge=none \
		</dev/null >>"$dir/dockerd.log" 2>&1 &
	await dockerd.log docker version
}

# Stock images set PATH and declare volumes, so this one does too.
import_image() {
	local name
	"$scripts/test-image.sh" | docker import \
		--change 'ENV PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin GOROOT=/usr/local/go' --change 'VOLUME /data' - sandpit-test >/dev/null
	for name in python:3.11 openjdk:17 gcc:12 node:20 $(
		sed -nE 's/^image = "((python|node|golang|gcc|eclipse-temurin|php):.*)"/\1/p' "$scripts/../internal/toolchain/languages.toml" | sort -u
	); do
		docker tag sandpit-test "$name"
	done
}

case $1 in
start)
	mkdir "$dir"
	start_containerd
	start_dockerd
	[ "${3:-}" = --no-image ] || import_image
	;;
restart)
	end dockerd
	start_dockerd
	;;
stop)
	test -e "$dir/containerd.toml"
	end dockerd
	end containerd
	# Other programs' cgroups come and go during the search, which find takes for an error.
	{ find /sys/fs/cgroup -type d -name "$cgroup*" -prune 2>/dev/null || true; } | xargs -r -I{} find {} -depth -type d -delete
	findmnt --list --noheadings --output TARGET | { grep -F "$dir/" || true; } | sort -r | xargs -r umount
	rm -rf --one-file-system "$dir"
	;;
*) exit 2 ;;
esac
