#include "tools/mote/Commands.h"
#include "tools/mote/Excerpts.h"

#include "runtime/abi/Sharing.h"
#include "llvm/ADT/STLExtras.h"

#include <fmt/format.h>

#include <map>

namespace mote::tool {

void explain(const Options &options) {
  const abi::Description description = Compilation(options.compile).describe();
  if (description.loops.empty())
    fmt::print("{} has no parallel loops.\n", options.compile.path);

  // A loop is compiled into each kernel that reaches it. Copies that were treated alike are shown once.
  std::map<std::tuple<std::string, int, int, std::vector<std::string>>, std::vector<std::string>> copies;
  for (const abi::Loop &loop : description.loops) {
    const abi::Place place = placeOf(loop);
    std::vector<std::string> &kernels = copies[{place.file, place.line, place.column, loop.remarks}];
    if (!llvm::is_contained(kernels, loop.kernel))
      kernels.push_back(loop.kernel);
  }

  const char *separator = "";
  for (const auto &[loop, kernels] : copies) {
    const auto &[file, line, column, remarks] = loop;
    const abi::Place place{file, line, column};
    fmt::print("{}{}: in {}\n", std::exchange(separator, "\n"), spell(place), fmt::join(kernels, ", "));
    if (const std::string source = sourceLine(place); !source.empty())
      fmt::print("  {}\n", source);
    for (const std::string &remark : remarks)
      fmt::print("    - {}\n", remark);
  }

  std::set<std::tuple<std::string, int, int, std::string>> spreadings;
  for (const auto &[reason, trace] : abi::findSpreadings(description, options.compile.gpu.has_value())) {
    const abi::Place place = trace.empty() ? abi::Place{options.compile.path} : trace.front();
    spreadings.emplace(place.file, place.line, place.column, reason);
  }
  for (const auto &[file, line, column, reason] : spreadings) {
    const abi::Place place{file, line, column};
    fmt::print("{}{}: under MPI\n", std::exchange(separator, "\n"), spell(place));
    if (const std::string source = sourceLine(place); !source.empty())
      fmt::print("  {}\n", source);
    fmt::print("    - {}\n", reason);
  }
}

} // namespace mote::tool
