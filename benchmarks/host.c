// Steps a program that was built with the name `solver`, and prints the seconds that a frame takes.
#include "solver.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void check(MoteStatus status) {
  if (status != MOTE_OK) {
    fprintf(stderr, "%s\n", solver_last_error());
    exit(1);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(void) {
  solver_program *solver;
  check(solver_create(&(MoteOptions){.threads = 2}, &solver));
  check(solver_init(solver));
  check(solver_frame(solver));
  const double start = now();
  for (int frame = 0; frame < FRAMES; frame++)
    check(solver_frame(solver));
  printf("%g\n", (now() - start) / FRAMES);
  solver_destroy(solver);
}
