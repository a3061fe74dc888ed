/* Moves glibc's stdout, with its buffer, into a mapped file before anything else runs.
 *
 * A program may have its own open, close or memcpy, so this calls only names that no program would take. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "area.h"

_Static_assert(sizeof(void *) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the reader expects such pointers");
_Static_assert(sizeof(struct sandpit_area) <= SANDPIT_SIZE, "the file is too small");

/* These are in glibc's ABI, but no longer in its headers. */
extern void _IO_link_in(struct sandpit_stream *);
extern int _IO_file_close_it(FILE *), _IO_fclose(FILE *), __close(int);
enum { LINKED = 0x80 };

struct sandpit_area *__sandpit_area;

/* A child gets a private copy, as it does of all other memory. It is taken first, since the parent runs on. */
static struct sandpit_area at_fork;

static void before_fork(void) { __mempcpy(&at_fork, __sandpit_area, sizeof at_fork); }

static void in_child(void) {
  mmap64(__sandpit_area, sizeof at_fork, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  __mempcpy(__sandpit_area, &at_fork, sizeof at_fork);
}

/* Returns null if the file is missing, or taken by a program that has started itself again. */
static struct sandpit_area *claim(const char *program) {
  char path[4096];
  __mempcpy(__stpncpy(path, program, sizeof path - sizeof SANDPIT_SUFFIX), SANDPIT_SUFFIX, sizeof SANDPIT_SUFFIX);
  int file = open64(path, O_RDWR);
  if (file < 0) return NULL;
  struct sandpit_area *area = mmap64(NULL, sizeof *area, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  __close(file);
  if (area == MAP_FAILED || area->self) return NULL;
  return area->self = area;
}

/* The rows of C and C++ set this variable where the output is read as it comes. */
static int buffering(char **environment) {
  for (; *environment; environment++)
    if (strverscmp(*environment, "SANDPIT_LINE_BUFFERED=1") == 0) return _IOLBF;
  return _IOFBF;
}

static void start(int count, char **words, char **environment) {
  /* Before 2.30, puts and putchar ignore an assignment to stdout. */
  if (count < 1 || strverscmp(gnu_get_libc_version(), "2.30") < 0) return;
  struct sandpit_area *area = __sandpit_area = claim(words[0]);
  errno = 0;
  if (!area) return;

  FILE *moved = &area->stream.file;
  __mempcpy(&area->stream, stdout, sizeof area->stream);
  moved->_flags &= ~LINKED;
  _IO_link_in(&area->stream);
  setvbuf(moved, area->stdout_buffer, buffering(environment), sizeof area->stdout_buffer);
  stdout = moved;
  area->buffer = &moved->_IO_buf_base;
  area->of_stdout = (struct sandpit_pending){&moved->_IO_write_base, &moved->_IO_write_ptr};
  pthread_atfork(before_fork, NULL, in_child);
}

/* A constructor would be too late: libstdc++'s own takes a copy of stdout. */
__attribute__((used, section(".preinit_array"))) static void (*const run_first)(int, char **, char **) = start;

/* glibc frees every stream that it closes, but for its own three. */
__attribute__((weak)) int fclose(FILE *file) {
  return __sandpit_area && file == &__sandpit_area->stream.file ? _IO_file_close_it(file) : _IO_fclose(file);
}
