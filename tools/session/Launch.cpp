#include "tools/session/Launch.h"

#include "compiler/driver/LibraryFolder.h"
#include "runtime/base/Allowance.h"

#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

namespace mote::tool {
namespace {

namespace fs = std::filesystem;

constexpr const char *kLibraryName = "libmote_mpi.so";

/// The process that has started MPI. One that is forked from it is no rank.
pid_t starter = 0;

/// What a launcher tells a process.
struct Seat {
  int count = 1, rank = 0, rankOnMachine = 0;
};

Seat findSeat() {
  // Open MPI, MPICH and its kin, and Slurm. The first two may run within the last.
  constexpr std::array<std::array<const char *, 3>, 3> kVariables{
      {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"},
       {"PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID"},
       {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID"}}};
  const auto numberIn = [](const char *variable, int otherwise) {
    const char *text = std::getenv(variable);
    return text ? int(std::strtol(text, nullptr, 10)) : otherwise;
  };
  if (const char *library = std::getenv("MOTE_MPI"); library && std::string_view(library) == "off")
    return {};
  for (const auto &[count, rank, rankOnMachine] : kVariables)
    if (std::getenv(count))
      return numberIn(count, 1) > 1 ? Seat{numberIn(count, 1), numberIn(rank, 0), numberIn(rankOnMachine, 1)}
                                    : Seat();
  return {};
}

const Seat &seat() {
  static const Seat found = findSeat();
  return found;
}

fs::path findLibrary() {
  const char *given = std::getenv("MOTE_MPI");
  return given && *given ? fs::absolute(given) : findLibraryFolder() / kLibraryName;
}

/// Without MPI the ranks cannot wait for each other, and a launcher ends them all once one has failed. So the
/// others leave the first time to say why. If they outlive that, the cause may be on their machine alone.
[[noreturn]] void refuse(const fs::path &library, const std::string &cause) {
  constexpr unsigned kPatientSeconds = 3;
  const std::string message =
      fmt::format("Mote was started as {} ranks, but {}\n"
                  "Build the library with the `mpicc` of the launcher's MPI:\n"
                  "  mote mpi-source | mpicc -shared -fPIC -O2 -x c - -o {}\n"
                  "MOTE_MPI can name another place for it, and MOTE_MPI=off runs independent copies.",
                  seat().count, cause, library.string());
  if (seat().rank > 0) {
    sleep(kPatientSeconds);
    if (seat().rankOnMachine == 0)
      fmt::print(stderr, "mote: error: on rank {}: {}\n", seat().rank, message);
  }
  throw std::runtime_error(message);
}

runtime::Ranks &start() {
  if (seat().count == 1)
    return runtime::Ranks::alone();
  const fs::path path = findLibrary();
  // MPI's own plug-ins look for its symbols among the global ones.
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  const void *link = library ? dlsym(library, MOTE_MPI_SYMBOL) : nullptr;
  if (!link)
    refuse(path, fmt::format("cannot load its MPI library: {}", dlerror()));
  // It lasts as long as the process, and so through all that runs at exit.
  static runtime::Ranks &ranks = *new runtime::Ranks(*static_cast<const MoteMpiLink *>(link));
  if (ranks.size() != seat().count)
    refuse(path, fmt::format("its MPI library sees {}, so that is built with another MPI", ranks.size()));
  runtime::shareMemoryAmong(ranks.sharingMachine());
  starter = getpid();
  std::atexit(leaveRanks);
  // Each step's messages are as large as the last one's, and fresh pages cost more than the copying.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  return ranks;
}

} // namespace

bool isFirstLaunched() { return seat().rank == 0; }

void leaveRanks() {
  if (getpid() == starter)
    launchedRanks().leave();
}

runtime::Ranks &launchedRanks() {
  static runtime::Ranks &ranks = start();
  return ranks;
}

} // namespace mote::tool
