#include "runtime/mpi/Link.h"

#include <mpi.h>
#include <stddef.h>

enum { kChannels = 2, kKeptTypes = 64 };

static MPI_Comm channels[kChannels];
static MPI_Op operations[kChannels];
static MoteMpiCombiner combine;
static int hasStartedMpi;

typedef union {
  MPI_Request mpi;
  MoteMpiRequest mote;
} Request;

static void combineOnFirst(void *from, void *into, int *count, MPI_Datatype *type) { combine(0, from, into); }
static void combineOnSecond(void *from, void *into, int *count, MPI_Datatype *type) {
  combine(1, from, into);
}

static int start(MoteMpiCombiner combiner, int *rank, int *size) {
  int isRunning = 0, threads = 0;
  MPI_Initialized(&isRunning);
  if (!isRunning)
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threads);
  MPI_Query_thread(&threads);
  hasStartedMpi = !isRunning;
  combine = combiner;
  for (int channel = 0; channel < kChannels; ++channel) {
    MPI_Comm_dup(MPI_COMM_WORLD, &channels[channel]);
    MPI_Comm_set_errhandler(channels[channel], MPI_ERRORS_ARE_FATAL);
    MPI_Op_create(channel == 0 ? combineOnFirst : combineOnSecond, 1, &operations[channel]);
  }
  MPI_Comm_rank(channels[0], rank);
  MPI_Comm_size(channels[0], size);
  return threads >= MPI_THREAD_SERIALIZED;
}

static int hasEnded(void) {
  int isFinalized = 0;
  MPI_Finalized(&isFinalized);
  return isFinalized;
}

// Making a type costs as much as a reduction.
static struct {
  int count;
  MPI_Datatype type;
} keptTypes[kKeptTypes];

/// All the words as one item, which MPI then does not cut up.
static MPI_Datatype typeOf(int count) {
  const int place = count % kKeptTypes;
  if (keptTypes[place].count != count) {
    if (keptTypes[place].count)
      MPI_Type_free(&keptTypes[place].type);
    keptTypes[place].count = count;
    MPI_Type_contiguous(count, MPI_UINT64_T, &keptTypes[place].type);
    MPI_Type_commit(&keptTypes[place].type);
  }
  return keptTypes[place].type;
}

static void end(void) {
  for (int place = 0; place < kKeptTypes; ++place)
    if (keptTypes[place].count)
      MPI_Type_free(&keptTypes[place].type);
  if (hasStartedMpi)
    MPI_Finalize();
}

static MoteMpiRequest sendWords(int to, int tag, const uint64_t *words, int count, int waitsForReceiver) {
  Request request = {.mote = 0};
  (waitsForReceiver ? MPI_Issend : MPI_Isend)(words, count, MPI_UINT64_T, to, tag, channels[0], &request.mpi);
  return request.mote;
}

static int probe(int *from, int tag) {
  int hasCome = 0, count = -1;
  MPI_Status status;
  MPI_Iprobe(*from < 0 ? MPI_ANY_SOURCE : *from, tag, channels[0], &hasCome, &status);
  if (hasCome) {
    *from = status.MPI_SOURCE;
    MPI_Get_count(&status, MPI_UINT64_T, &count);
  }
  return count;
}

static MoteMpiRequest receive(int from, int tag, uint64_t *words, int count) {
  Request request = {.mote = 0};
  MPI_Irecv(words, count, MPI_UINT64_T, from, tag, channels[0], &request.mpi);
  return request.mote;
}

static MoteMpiRequest reduce(int channel, uint64_t *words, int count) {
  Request request = {.mote = 0};
  MPI_Iallreduce(MPI_IN_PLACE, words, 1, typeOf(count), operations[channel], channels[channel], &request.mpi);
  return request.mote;
}

static MoteMpiRequest broadcast(int channel, int from, uint64_t *words, int count) {
  Request request = {.mote = 0};
  MPI_Ibcast(words, count, MPI_UINT64_T, from, channels[channel], &request.mpi);
  return request.mote;
}

static MoteMpiRequest gather(uint64_t *all, const int *counts, const int *starts) {
  Request request = {.mote = 0};
  MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_UINT64_T, all, counts, starts, MPI_UINT64_T, channels[0],
                  &request.mpi);
  return request.mote;
}

static int isDone(MoteMpiRequest *given) {
  Request request = {.mote = *given};
  int done = 0;
  MPI_Test(&request.mpi, &done, MPI_STATUS_IGNORE);
  *given = request.mote;
  return done;
}

// NOLINTNEXTLINE(readability-identifier-naming): it is found by this name
const MoteMpiLink mote_mpi_link_1 = {start,   hasEnded, end,       sendWords, probe,
                                     receive, reduce,   broadcast, gather,    isDone};
