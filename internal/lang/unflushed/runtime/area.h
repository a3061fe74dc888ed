/* The layout of the file that unflushed.go reads. It is mapped into the program, and outlasts it. */
#include <stdio.h>

/* Where a stream keeps the two ends of what it has not written yet. */
struct sandpit_pending {
  char **begin, **end;
};

struct sandpit_area {
  /* The address of the mapping, which makes offsets of the other pointers. */
  struct sandpit_area *self;
  /* Where stdout keeps its buffer's address, which freopen moves out of the mapping. */
  char **buffer;
  /* In the order in which exit flushes them. */
  struct sandpit_pending of_cout, of_stdout;

  /* glibc's struct _IO_FILE_plus. */
  struct sandpit_stream {
    FILE file;
    const void *vtable;
  } stream;
  long double room_for_filebuf[32];
  /* The sizes that the libraries choose for a pipe, so that output leaves when it otherwise would. */
  char stdout_buffer[4096], cout_buffer[BUFSIZ];
};

/* It is null unless stdout has moved there. */
extern struct sandpit_area *__sandpit_area __attribute__((visibility("hidden")));
