/* What the headers of all Mote programs share with the runtime's. */
#ifndef MOTE_TYPES_H
#define MOTE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum MoteStatus {
  MOTE_OK = 0,
  /* A check failed in a kernel. The state is invalid until `init` is called or a checkpoint is loaded. */
  MOTE_RUN_ERROR = 1,
  /* A wrong length, index or pointer. Nothing has changed. */
  MOTE_INVALID_ARGUMENT = 2,
  /* The library does not fit the runtime, the processor, or the header that the host was compiled with. */
  MOTE_INCOMPATIBLE = 3,
  MOTE_OUT_OF_MEMORY = 4,
  /* Anything else, such as a file that cannot be used or a missing GPU. */
  MOTE_SYSTEM_ERROR = 5
} MoteStatus;

/* Zero is each member's default. */
typedef struct MoteOptions {
  /* 0 means one per core. Results do not depend on it. */
  int32_t threads;
  /* The seed of `random()`. */
  uint64_t seed;
  /* Gets each printed line without its newline, on the thread that called the kernel. If it is null, lines go
   * to standard output. */
  void (*print)(void *context, const char *line);
  void *context;
} MoteOptions;

#endif
