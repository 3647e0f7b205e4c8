// All that Mote asks of MPI. Implementations differ in their binary interface, so this part is a library of
// its own, which a site builds against the MPI that it has.
#ifndef MOTE_MPI_LINK_H
#define MOTE_MPI_LINK_H

#include <stdint.h>

// NOLINTBEGIN(modernize-use-using): this is C

#define MOTE_MPI_SYMBOL "mote_mpi_link_1"

/// Room for an MPI_Request.
typedef uint64_t MoteMpiRequest;

/// Combines `from` into `into`. It must be commutative and associative.
typedef void (*MoteMpiCombiner)(int channel, const uint64_t *from, uint64_t *into);

/// Lengths are in words of 8 bytes. One thread at a time may call these. An error in MPI ends the job.
typedef struct {
  /// Gives 0 if MPI refuses calls from more than one thread.
  int (*start)(MoteMpiCombiner combiner, int *rank, int *size);
  /// Whether the host has ended MPI.
  int (*hasEnded)(void);
  /// Ends MPI, unless the host had started it.
  void (*end)(void);

  /// If it `waitsForReceiver`, it is not done until that has begun to receive.
  MoteMpiRequest (*send)(int to, int tag, const uint64_t *words, int count, int waitsForReceiver);
  /// Gives the length of a message that has come, or -1. A `*from` of -1 stands for any rank, and is
  /// replaced.
  int (*probe)(int *from, int tag);
  MoteMpiRequest (*receive)(int from, int tag, uint64_t *words, int count);

  /// There are two channels, 0 and 1, each with its own order of calls. All else uses channel 0.
  MoteMpiRequest (*reduce)(int channel, uint64_t *words, int count);
  MoteMpiRequest (*broadcast)(int channel, int from, uint64_t *words, int count);
  /// This rank's words are at their place in `all`.
  MoteMpiRequest (*gather)(uint64_t *all, const int *counts, const int *starts);

  /// Also moves all other requests along.
  int (*isDone)(MoteMpiRequest *request);
} MoteMpiLink;

// NOLINTEND(modernize-use-using)

#endif
