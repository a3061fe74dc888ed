/* The harness for C and C++. It includes little, since it is compiled with every program. */
#undef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __cplusplus
#include <exception>
extern "C" {
#endif

int sandpit_run(int argc, char **argv);

static char token[256], wanted[4096], report[4200];
static char *listing;
static size_t listingSize;
static FILE *listed;
static pid_t process;
/* Whether this run is a case, and the line of the tests' last throw statement. */
static int begun, thrownAt;

static void readLine(FILE *file, char *line, int size) {
  if (!file || !fgets(line, size, file)) return;
  for (; *line; line++) {
    if (*line == '\n') *line = '\0';
  }
}

/* 101 is the earliest priority, so this precedes the solution's constructors. */
__attribute__((constructor(101))) static void readRequest(void) {
  FILE *request = fopen(".sandpit-test", "r");
  char folder[4096];
  readLine(request, token, sizeof token);
  readLine(request, wanted, sizeof wanted);
  if (request) fclose(request);
  unlink(".sandpit-test");
  snprintf(report, sizeof report, "%s/.sandpit-test-report", getcwd(folder, sizeof folder) ? folder : ".");
  listed = open_memstream(&listing, &listingSize);
  process = getpid();
}

/* It skips the exit handlers, which are the solution's. A child that the solution forked writes no report. */
__attribute__((noreturn)) void sandpit_finish(const char *outcome, int line, const char *message) {
  const int failed = outcome[0] == 'f' || outcome[0] == 'e';
  FILE *file;
  int i;
  flockfile(listed); /* A second thread that fails waits here. */
  fflush(listed);
  file = getpid() == process ? fopen(report, "w") : NULL;
  if (file) {
    fprintf(file, "%s\n%s\n%s\n", token, outcome, listing);
    if (line > 0) fprintf(file, "test_code line %d: ", line);
    for (i = 0; message[i] && i < 1000; i++) fputc(message[i] == '\n' ? ' ' : message[i], file);
    fputc('\n', file);
    fclose(file);
  }
  fflush(stdout);
  _Exit(failed);
}

/* Takes the place of exit in the tests. */
__attribute__((noreturn)) void sandpit_exit(int code) {
  char message[64];
  if (code == 0) sandpit_finish(begun ? "passed" : "loaded", 0, "");
  snprintf(message, sizeof message, "the tests exited with code %d", code);
  sandpit_finish("failed", 0, message);
}

/* Says whether to run a test. The first run only lists it. */
int sandpit_wants(const char *name) {
  const char *other = wanted;
  if (!*wanted) {
    fprintf(listed, "test %s\n", name);
    return 0;
  }
  while (*name && *name == *other) name++, other++;
  return begun = *name == *other;
}

void sandpit_begin(void) {
  if (*wanted) sandpit_finish("error", 0, "the test was not found again");
  begun = 1;
}

void sandpit_throws(int line) { thrownAt = line; }

#ifdef __cplusplus
}

/* What the tests throw themselves is their way to assert. */
static void threw(const char *what) {
  char message[1100];
  snprintf(message, sizeof message, "uncaught exception: %.1000s", what);
  sandpit_finish(thrownAt ? "failed" : "error", thrownAt, message);
}

int main(int argc, char **argv) {
  try {
    sandpit_exit(sandpit_run(argc, argv));
  } catch (const std::exception &exception) {
    threw(exception.what());
  } catch (const char *text) {
    threw(text);
  } catch (...) {
    threw("not a std::exception");
  }
}
#else
int main(int argc, char **argv) { sandpit_exit(sandpit_run(argc, argv)); }
#endif
