/* The C API of libmote_runtime.so, by name and checked at run time. `mote build` writes a typed one over it.
 *
 * No function throws. A program serves one call at a time, from any thread; programs share nothing. An
 * `owner` is the name of a set or a grid, or null for the globals. */
#ifndef MOTE_RUNTIME_H
#define MOTE_RUNTIME_H

#include "Types.h"

/* The library's soname carries it too. It rises with any change here or in Types.h that breaks a caller. */
#define MOTE_API_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

typedef struct MoteProgram MoteProgram;

/* C's bool, int32_t, int64_t, float and double. */
typedef enum MoteType { MOTE_BOOL, MOTE_I32, MOTE_I64, MOTE_F32, MOTE_F64 } MoteType;

/* The numbers of a field, an argument or a result: element by element, each tensor row by row. `length`
 * counts numbers and must be exact. */
typedef struct MoteInput {
  const char *name;
  MoteType type;
  const void *data;
  size_t length;
} MoteInput;

typedef struct MoteOutput {
  const char *name;
  MoteType type;
  void *data;
  size_t length;
} MoteOutput;

typedef struct MoteSymbol {
  const char *name;
  const void *address;
} MoteSymbol;

/* A compiled program. */
typedef struct MoteCode {
  /* Must equal moteAbi(). */
  const char *abi;
  const char *name;
  /* A hash of the declarations in the program's header. */
  const char *signature;
  /* The processor that it was compiled for, and its features in LLVM's spelling: "+avx2,-avx512f". */
  const char *cpu;
  const char *features;
  const MoteSymbol *symbols;
  size_t symbolCount;
} MoteCode;

/* Names the layouts and services that generated code may rely on. */
const char *moteAbi(void);

/* The message of the last failure on this thread, valid until the next. A failed check starts with its place,
 * as `file:line:column: `, and has a further line for each call that leads there. */
const char *moteLastError(void);

/* `signature` is that of the header that the host was compiled with. It and `options` may be null. After a
 * failure `*program` is null. */
MoteStatus moteCreate(const MoteCode *code, const char *signature, const MoteOptions *options,
                      MoteProgram **program);
/* Takes null too. */
void moteDestroy(MoteProgram *program);

/* Arguments and results are matched by position. A result whose data is null is dropped. Any `init` but the
 * first starts afresh, with just the globals that the host has written. */
MoteStatus moteCall(MoteProgram *program, const char *kernel, const MoteInput *arguments,
                    size_t argumentCount, const MoteOutput *results, size_t resultCount);

/* The number of elements: a set's particles, a dense grid's cells or a sparse grid's active cells. */
MoteStatus moteCount(MoteProgram *program, const char *owner, size_t *count);
/* Of a bounded grid. Each array has `length` entries, one per axis. */
MoteStatus moteBounds(MoteProgram *program, const char *grid, int64_t *origin, int64_t *shape, size_t length);
/* A set's ids, or a sparse grid's active cells with an entry per axis. They ascend, and fields follow them.
 */
MoteStatus moteReadIndices(MoteProgram *program, const char *owner, int32_t *indices, size_t length);
MoteStatus moteRead(MoteProgram *program, const char *owner, MoteOutput field);
/* Stores a field of every element. */
MoteStatus moteWrite(MoteProgram *program, const char *owner, MoteInput field);
/* Stores a field of the listed cells, and in a sparse grid activates them. */
MoteStatus moteWriteCells(MoteProgram *program, const char *grid, const int32_t *indices,
                          size_t indicesLength, MoteInput field);
/* Adds particles. A field that is not listed, or has neither data nor length, gets its default. `firstId` may
 * be null. */
MoteStatus moteEmit(MoteProgram *program, const char *set, size_t count, const MoteInput *fields,
                    size_t fieldCount, int32_t *firstId);
/* A set with `ids = i64` needs these two instead. */
MoteStatus moteReadIndices64(MoteProgram *program, const char *owner, int64_t *indices, size_t length);
MoteStatus moteEmit64(MoteProgram *program, const char *set, size_t count, const MoteInput *fields,
                      size_t fieldCount, int64_t *firstId);

/* The rows that `record` has added to a table, and one of its values in each. They outlast an error. */
MoteStatus moteCountRows(MoteProgram *program, const char *table, size_t *count);
MoteStatus moteReadColumn(MoteProgram *program, const char *table, MoteOutput column);
/* Whether the last `frame` has called `stop()`. */
MoteStatus moteIsStopped(MoteProgram *program, bool *stopped);

/* Unless this is set, saving a state that holds NaN is refused, and leaves the file and the state alone. */
MoteStatus moteAllowNan(MoteProgram *program, bool allowed);
MoteStatus moteSaveCheckpoint(MoteProgram *program, const char *path);
MoteStatus moteLoadCheckpoint(MoteProgram *program, const char *path);

#ifdef __cplusplus
}
#endif

#endif
