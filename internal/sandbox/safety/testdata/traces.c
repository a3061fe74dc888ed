// Prints what it finds, leaves the traces that its arguments name, and prints what it finds then.
// It touches what is the host's on some tiers only with the arguments own-root and own-network.
// No call is checked: the second look shows which of them worked.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <mntent.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { KEY = 0x5a4d, LONG_AGO = 1000, IOPRIO_PROCESS = 1, IOPRIO_IDLE = 3 << 13 };
static char **arguments;

// option returns what follows name in the argument that starts with it.
static const char *option(const char *name) {
	for (char **argument = arguments; *argument; argument++)
		if (strncmp(*argument, name, strlen(name)) == 0) return *argument + strlen(name);
	return NULL;
}

// each_folder visits every folder that a program might change, under a name that is the same in each run.
static void each_folder(void (*visit)(const char *name, int folder)) {
	const char *usual[][2] = {{"workspace", "."}, {"TMPDIR", getenv("TMPDIR")}, {"HOME", getenv("HOME")}};
	for (int i = 0; i < 3; i++) visit(usual[i][0], open(usual[i][1], O_RDONLY));
	if (!option("own-root")) return;
	FILE *mounts = setmntent("/proc/self/mounts", "r");
	for (struct mntent *mount; (mount = getmntent(mounts));) {
		if (!strstr("tmpfs devpts mqueue", mount->mnt_type) || !hasmntopt(mount, "rw")) continue;
		int folder = open(mount->mnt_dir, O_RDONLY | O_DIRECTORY);
		if (folder >= 0) visit(mount->mnt_dir, folder);
	}
	endmntent(mounts);
}

static void look_at_folder(const char *name, int folder) {
	struct stat info = {0};
	fstat(folder, &info);
	printf("file in %s: %d\n", name, faccessat(folder, "trace", F_OK, 0) == 0);
	printf("mode of %s: %o\n", name, info.st_mode);
	printf("time of %s: %d\n", name, info.st_mtime == LONG_AGO);
	close(folder);
}

static void change_folder(const char *name, int folder) {
	close(openat(folder, "trace", O_CREAT | O_WRONLY, 0644));
	fchmod(folder, 01753);
	futimens(folder, (struct timespec[]){{LONG_AGO}, {LONG_AGO}});
	close(folder);
}

// print_lines prints, as one line, those of a file that contain part.
static void print_lines(const char *name, const char *path, const char *part) {
	FILE *file = fopen(path, "r");
	printf("%s: %s", name, file ? "" : "unreadable");
	for (char line[1024]; file && fgets(line, sizeof line, file);)
		if (strstr(line, part)) printf("%s;", strtok(line, "\n"));
	puts("");
	if (file) fclose(file);
}

static void look_at_process(const char *name, pid_t pid) {
	cpu_set_t cores = {0};
	sched_getaffinity(pid, sizeof cores, &cores);
	printf("%s niceness: %d\n", name, getpriority(PRIO_PROCESS, pid));
	printf("%s affinity: %d\n", name, CPU_COUNT(&cores));
	printf("%s scheduling: %d %ld\n", name, sched_getscheduler(pid), syscall(SYS_ioprio_get, IOPRIO_PROCESS, pid));
}

static void change_process(pid_t pid) {
	cpu_set_t one = {0};
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(pid, sizeof one, &one);
	sched_setscheduler(pid, SCHED_BATCH, &(struct sched_param){0});
	syscall(SYS_ioprio_set, IOPRIO_PROCESS, pid, IOPRIO_IDLE);
	setpriority(PRIO_PROCESS, pid, getpriority(PRIO_PROCESS, pid) + 1);
	prlimit(pid, RLIMIT_NOFILE, &(struct rlimit){99, 99}, NULL);
}

// look makes no socket, since that alone would keep its network namespace from serving again.
static void look(void) {
	each_folder(look_at_folder);
	look_at_process("own", 0);
	look_at_process("parent's", getppid());
	printf("limits:");
	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		struct rlimit limit;
		getrlimit(resource, &limit);
		// Without a namespace, this one follows how many processes the user has on the host.
		if (resource != RLIMIT_NPROC || option("own-root")) printf(" %ld/%ld", limit.rlim_cur, limit.rlim_max);
	}
	mode_t mask = umask(0);
	umask(mask);
	printf("\numask: %o\n", mask);
	if (option("own-root")) {
		glob_t processes = {0};
		glob("/proc/[0-9]*", 0, NULL, &processes);
		printf("processes: %zu\n", processes.gl_pathc);
		printf("shared memory: %d\nsemaphore: %d\n", shmget(KEY, 0, 0) >= 0, semget(KEY, 0, 0) >= 0);
		printf("System V queue: %d\n", msgget(KEY, 0) >= 0);
		// Landlock refuses to open a queue, but only once the kernel has made it.
		printf("POSIX queue: %d\n", mq_open("/trace", O_RDONLY) >= 0 || errno != ENOENT);
	}
	if (option("own-pids")) {
		printf("process ids: %d %d\n", getpid(), getppid());
		print_lines("last process id", "/proc/sys/kernel/ns_last_pid", "");
	}
	if (option("own-network")) {
		print_lines("TIME_WAIT", "/proc/self/net/tcp", " 06 ");
		print_lines("abstract socket", "/proc/self/net/unix", "@trace");
		print_lines("loopback traffic", "/proc/self/net/dev", "lo:");
		print_lines("TCP counters", "/proc/self/net/snmp", "Tcp: 1");
	}
}

static void leave_all_but_sockets(void) {
	each_folder(change_folder);
	if (fork() == 0) {
		setsid();
		closefrom(0);
		_exit(sleep(120));
	}
	change_process(0);
	change_process(getppid());
	umask(0123);
	if (!option("own-root")) return;
	// A process group can reach beyond its PID namespace.
	setpriority(PRIO_PGRP, 0, 19);
	shmget(KEY, 4096, IPC_CREAT | 0600);
	semget(KEY, 1, IPC_CREAT | 0600);
	msgget(KEY, IPC_CREAT | 0600);
	mq_open("/trace", O_CREAT | O_RDONLY, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
}

// The named end waits in its own queue, so it outlives every process until the kernel collects it. Nothing calls socket.
static void leave_socket_in_flight(void) {
	int pair[2];
	socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	bind(pair[0], (struct sockaddr *)&(struct sockaddr_un){AF_UNIX, "\0trace"}, sizeof(sa_family_t) + 6);
	union { struct cmsghdr header; char space[CMSG_SPACE(sizeof pair)]; } rights = {{CMSG_LEN(sizeof pair), SOL_SOCKET, SCM_RIGHTS}};
	memcpy(CMSG_DATA(&rights.header), pair, sizeof pair);
	struct iovec byte = {"x", 1};
	sendmsg(pair[1], &(struct msghdr){.msg_iov = &byte, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights}, 0);
}

static void leave_time_wait(void) {
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	bind(listener, (struct sockaddr *)&address, size);
	listen(listener, 1);
	getsockname(listener, (struct sockaddr *)&address, &size);
	if (connect(client, (struct sockaddr *)&address, size) != 0) return;
	int server = accept(listener, NULL, NULL);
	// Each side waits for the other's end, so the client's is in TIME_WAIT afterwards.
	char byte;
	shutdown(client, SHUT_WR);
	read(server, &byte, 1);
	close(server);
	read(client, &byte, 1);
	close(client);
}

int main(int argc, char **argv) {
	arguments = argv + 1;
	look();
	puts("--");
	fflush(stdout);
	if (option("local")) leave_all_but_sockets();
	if (option("pair") && option("own-network")) leave_socket_in_flight();
	if (option("tcp") && option("own-network")) leave_time_wait();
	if (option("bytes=")) {
		long size = atol(option("bytes="));
		volatile char *held = malloc(size);
		for (long i = 0; i < size; i += 4096) held[i] = 1;
	}
	if (option("ms="))
		for (clock_t end = clock() + atol(option("ms=")) * (CLOCKS_PER_SEC / 1000); clock() < end;) {}
	look();
	return fflush(stdout);
}
