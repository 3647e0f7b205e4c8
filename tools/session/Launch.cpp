#include "tools/session/Launch.h"

#include <cstdlib>
#include <dlfcn.h>
#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

namespace mote::tool {
namespace {

/// How many processes the launcher has started, by what Open MPI, MPICH and its kin, and Slurm tell them.
int launchedCount() {
  for (const char *name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})
    if (const char *count = std::getenv(name))
      return std::atoi(count);
  return 1;
}

runtime::Ranks &start() {
  const char *given = std::getenv("MOTE_MPI");
  if (launchedCount() <= 1 || (given && std::string_view(given) == "off"))
    return runtime::Ranks::alone();
  // MPI's own plug-ins look for its symbols among the global ones.
  void *library = dlopen(given ? given : "libmote_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  const void *link = library ? dlsym(library, MOTE_MPI_SYMBOL) : nullptr;
  if (!link)
    throw std::runtime_error(fmt::format("cannot load Mote's MPI library: {}", dlerror()));
  static runtime::Ranks &ranks = *new runtime::Ranks(*static_cast<const MoteMpiLink *>(link));
  static const pid_t starter = getpid();
  std::atexit([] { getpid() == starter ? ranks.leave() : void(); });
  // Each step's messages are as large as the last one's, and fresh pages cost more than the copying.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  return ranks;
}

} // namespace

runtime::Ranks &launchedRanks() {
  static runtime::Ranks &ranks = start();
  return ranks;
}

} // namespace mote::tool
