#include "compiler/tools/mote/Commands.h"
#include "compiler/tools/mote/Excerpts.h"
#include "compiler/tools/mote/Progress.h"
#include "runtime/io/File.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <sys/resource.h>

namespace mote::tool {
namespace {

using Json = nlohmann::ordered_json;

int64_t peakResidentBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return int64_t{usage.ru_maxrss} * 1024;
}

Json timeKernel(Executable &executable, const char *kernel, int64_t calls) {
  const Stopwatch stopwatch;
  for (int64_t call = 0; call < calls; ++call)
    executable.call(kernel);
  return {{"name", kernel}, {"calls", calls}, {"seconds", stopwatch.seconds()}};
}

Json loopsOf(const runtime::Program &program) {
  Json loops = Json::array();
  for (size_t index = 0; const runtime::LoopTime &time : program.loopTimes()) {
    const abi::Loop &loop = program.description().loops[index++];
    if (time.runs > 0)
      loops.push_back({{"place", spell(placeOf(loop))},
                       {"kernel", loop.kernel},
                       {"runs", time.runs},
                       {"elements", time.elements},
                       {"seconds", time.seconds}});
  }
  return loops;
}

Json setsOf(const runtime::Program &program) {
  Json sets = Json::array();
  for (int index = 0; const abi::Set &set : program.description().sets)
    sets.push_back({{"name", set.name}, {"particles", program.particleCount(index++)}});
  return sets;
}

Json gridsOf(const runtime::Program &program) {
  Json grids = Json::array();
  for (int index = 0; const abi::Grid &grid : program.description().grids) {
    const runtime::GridUsage usage = program.gridUsage(index++);
    grids.push_back({{"name", grid.name}, {"active_blocks", usage.activeBlocks}, {"bytes", usage.bytes}});
  }
  return grids;
}

/// A `main` program counts as a single frame, with no warm-up.
Json measure(const Options &options) {
  Executable executable(options, {.timeLoops = true});
  const bool simulation = executable.isSimulation();
  const int64_t frames = simulation ? executable.frames() : 1;
  if (frames < 1)
    throw std::runtime_error("`param frames` leaves nothing to time; give --frames");
  Json kernels = Json::array();
  if (executable.has("init"))
    kernels.push_back(timeKernel(executable, "init", 1));
  executable.call("frame");
  runtime::Program &program = executable.program();
  program.resetLoopTimes();
  kernels.push_back(timeKernel(executable, simulation ? "frame" : "main", frames));

  return {{"program", options.compile.path},
          {"cpu", executable.code().cpu},
          {"lanes", executable.code().lanes},
          {"threads", program.threads()},
          {"frames", frames},
          {"seconds_per_frame", kernels.back()["seconds"].get<double>() / static_cast<double>(frames)},
          {"compile_seconds", executable.compileSeconds()},
          {"cached", executable.code().fromCache},
          {"peak_bytes", peakResidentBytes()},
          {"kernels", kernels},
          {"loops", loopsOf(program)},
          {"sets", setsOf(program)},
          {"grids", gridsOf(program)}};
}

void print(const Json &report) {
  const auto text = [](const Json &value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  const auto mebibytes = [](double bytes) { return fmt::format("{:.1f} MiB", bytes / (1 << 20)); };
  fmt::print("{} on {}: {} lanes, {} threads\n", text(report["program"]), text(report["cpu"]),
             text(report["lanes"]), text(report["threads"]));
  fmt::print("  seconds_per_frame  {:.6g} (mean of {})\n", report["seconds_per_frame"].get<double>(),
             text(report["frames"]));
  fmt::print("  compile_seconds    {:.3g}{}\n", report["compile_seconds"].get<double>(),
             report["cached"].get<bool>() ? " (cached)" : "");
  fmt::print("  peak_bytes         {} ({})\n", text(report["peak_bytes"]), mebibytes(report["peak_bytes"]));
  for (const Json &set : report["sets"])
    fmt::print("  particles {}: {}\n", text(set["name"]), text(set["particles"]));
  for (const Json &grid : report["grids"])
    fmt::print("  grid {}: {}, {} active blocks\n", text(grid["name"]), mebibytes(grid["bytes"]),
               text(grid["active_blocks"]));

  const auto row = [](const auto &...cells) { fmt::print("{:>12} {:>6} {:>9} {:>11}  {}\n", cells...); };
  fmt::print("\n");
  row("time", "share", "runs", "ns/element", "");
  for (const Json &kernel : report["kernels"])
    row(spellSeconds(kernel["seconds"]), "", text(kernel["calls"]), "", "kernel " + text(kernel["name"]));
  const double total = report["kernels"].back()["seconds"];
  for (const Json &loop : report["loops"]) {
    const double seconds = loop["seconds"], elements = loop["elements"];
    row(spellSeconds(seconds), fmt::format("{:.0f}%", 100 * seconds / total), text(loop["runs"]),
        elements > 0 ? fmt::format("{:.2f}", 1e9 * seconds / elements) : "",
        "  loop at " + text(loop["place"]));
  }
}

} // namespace

void bench(const Options &options) {
  const Json report = measure(options);
  print(report);
  if (options.jsonPath) {
    io::File file(*options.jsonPath);
    // A path need not be valid UTF-8.
    file.write(report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
    file.close();
  }
}

} // namespace mote::tool
