#include "tests/fuzz/files/FuzzCheckpoint.h"

#include "runtime/core/Program.h"
#include "runtime/cpu/CpuBackend.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <sys/mman.h>

namespace mote {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSeparator = "\xfe\xfd\xfc", kHeader = "MOTECKPT\1\0\0\0"sv;

runtime::Program &program() {
  static std::string description = (std::ostringstream() << std::ifstream("description.json").rdbuf()).str();
  // No kernel is called, so any address will do for them.
  static runtime::Program loaded([](const std::string &) { return description.data(); }, runtime::startOnCpu,
                                 {.threads = 1});
  return loaded;
}

std::string toArchive(std::string_view bytes) {
  std::string parts;
  for (size_t end = 0; (end = bytes.find(kSeparator)) != std::string_view::npos;
       bytes.remove_prefix(end + kSeparator.size()))
    parts.append(reinterpret_cast<const char *>(&end), sizeof end).append(bytes.substr(0, end));
  std::string frame(ZSTD_compressBound(parts.size()), 0);
  frame.resize(ZSTD_compress(frame.data(), frame.size(), parts.data(), parts.size(), 1));
  return std::string(kHeader) + frame;
}

} // namespace

void loadCheckpointAndCheck(std::string_view bytes, bool asParts) {
  static const std::string kPath = fmt::format("/proc/self/fd/{}", memfd_create("checkpoint", 0));
  std::ofstream(kPath) << (asParts ? toArchive(bytes) : std::string(bytes));
  runtime::Program &loaded = program();
  try {
    loaded.loadCheckpoint(kPath);
  } catch (const std::runtime_error &) {
    // A refusal is a right answer, and must leave a state that can be read.
    if (loaded.read({}).fields.empty())
      std::abort();
  }
  const runtime::Snapshot particles = loaded.read(abi::OwnerId::set(0));
  if (std::ssize(particles.indices) != loaded.count(abi::OwnerId::set(0)) ||
      !std::ranges::is_sorted(particles.indices))
    std::abort();
}

} // namespace mote
