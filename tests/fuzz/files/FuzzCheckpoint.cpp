#include "tests/fuzz/files/FuzzCheckpoint.h"

#include "runtime/core/Program.h"
#include "runtime/cpu/CpuBackend.h"
#include "runtime/formats/ArchiveLayout.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <sys/mman.h>

namespace mote {
namespace {

constexpr std::string_view kSeparator = "\xfe\xfd\xfc";

runtime::Program &program() {
  static std::string description = (std::ostringstream() << std::ifstream("description.json").rdbuf()).str();
  // No kernel is called, so any address will do for them.
  static runtime::Program loaded([](const std::string &) { return description.data(); }, runtime::startOnCpu,
                                 {.threads = 1});
  return loaded;
}

/// No part is longer than a page.
std::string toArchive(std::string_view bytes) {
  std::string archive;
  const auto append = [&](auto items) {
    archive.append(reinterpret_cast<const char *>(items.data()), items.size_bytes());
  };
  const io::ArchiveHeader header{.version = io::kFirstPagedVersion};
  append(io::one(header));
  std::vector<int64_t> index, pageSizes;
  for (size_t end = 0; (end = bytes.find(kSeparator)) != std::string_view::npos;
       bytes.remove_prefix(end + kSeparator.size())) {
    index.push_back(int64_t(end));
    if (end == 0)
      continue;
    std::string frame(ZSTD_compressBound(end), 0);
    frame.resize(ZSTD_compress(frame.data(), frame.size(), bytes.data(), end, 1));
    archive += frame;
    pageSizes.push_back(std::ssize(frame));
  }
  const size_t parts = index.size();
  index.insert(index.end(), pageSizes.begin(), pageSizes.end());
  const io::ArchiveTrailer trailer{parts, pageSizes.size(), io::checksumOfIndex(index)};
  append(std::span(index));
  append(io::one(trailer));
  return archive;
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
