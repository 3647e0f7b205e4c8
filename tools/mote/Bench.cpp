#include "runtime/formats/File.h"
#include "tools/mote/Commands.h"
#include "tools/mote/Measurement.h"
#include "tools/mote/Progress.h"

#include <fmt/format.h>

#include <fstream>

namespace mote::tool {
namespace {

namespace fs = std::filesystem;

constexpr double kLeastShownShare = 0.005;

std::string text(const Json &value) { return value.is_string() ? value.get<std::string>() : value.dump(); }
std::string percent(double fraction) { return fmt::format("{:.0f}%", 100 * fraction); }
std::string labelOf(const Json &loop) {
  return fmt::format("{}loop at {}", loop.at("fused").get<bool>() ? "fused " : "", text(loop.at("place")));
}

bool ranOnGpu(const Json &report) { return !text(report["gpu"]).empty(); }

void printSummary(const Json &report) {
  const auto mebibytes = [](double bytes) { return fmt::format("{:.1f} MiB", bytes / (1 << 20)); };
  if (ranOnGpu(report))
    fmt::print("{} on {}, with the plan {}\n", text(report["program"]), text(report["gpu"]),
               text(report["gpu_plan"]));
  else
    fmt::print("{} on {}: {} lanes, {} threads\n", text(report["program"]), text(report["cpu"]),
               text(report["lanes"]), text(report["threads"]));
  fmt::print("  seconds_per_frame  {:.6g} (mean of {}; fastest {:.6g})\n",
             report["seconds_per_frame"].get<double>(), text(report["frames"]),
             report["fastest_frame_seconds"].get<double>());
  fmt::print("  compile_seconds    {:.3g}{}\n", report["compile_seconds"].get<double>(),
             report["cached"].get<bool>() ? " (cached)" : "");
  fmt::print("  peak_bytes         {} ({})\n", text(report["peak_bytes"]), mebibytes(report["peak_bytes"]));
  for (const Json &set : report["sets"])
    fmt::print("  particles {}: {}\n", text(set["name"]), text(set["particles"]));
  for (const Json &grid : report["grids"])
    fmt::print("  grid {}: {}, {} active blocks\n", text(grid["name"]), mebibytes(grid["bytes"]),
               text(grid["active_blocks"]));
}

void printTimes(const Json &report) {
  const auto row = [](const auto &...cells) {
    fmt::print("{:>12} {:>6} {:>6} {:>9} {:>11} {:>7}  {}\n", cells...);
  };
  fmt::print("\n");
  row("time", "spread", "share", "runs", "ns/element", "GB/s", "");
  for (const Json &kernel : report["kernels"])
    row(spellSeconds(kernel["seconds"]), percent(kernel["spread"]), "", text(kernel["calls"]), "", "",
        "kernel " + text(kernel["name"]));
  const double total = report["seconds_with_loops_timed"], bandwidth = report["bytes_per_second"];
  double allBytes = 0;
  for (const Json &loop : report["loops"]) {
    const double seconds = loop["seconds"], elements = loop["elements"], bytes = loop["bytes"];
    allBytes += bytes;
    row(spellSeconds(seconds), percent(loop["spread"]), percent(seconds / total), text(loop["runs"]),
        elements > 0 ? fmt::format("{:.2f}", 1e9 * seconds / elements) : "",
        fmt::format("{:.1f}", 1e-9 * bytes / seconds), "  " + labelOf(loop));
    for (const auto &[chore, part] : loop["hidden_seconds"].items())
      if (part.get<double>() >= kLeastShownShare * total)
        row(spellSeconds(part), "", percent(part.get<double>() / total), "", "", "", "    of which " + chore);
  }
  if (!ranOnGpu(report))
    fmt::print("\nRoofline: at the {:.1f} GB/s measured for main memory, the loops' own fields take {} to "
               "stream, {} of "
               "the time.\n",
               1e-9 * bandwidth, spellSeconds(allBytes / bandwidth), percent(allBytes / bandwidth / total));
}

void printScaling(const Json &report) {
  if (const Json &scaling = report["scaling"]; !scaling.is_null()) {
    fmt::print("Scaling: {:.2f}% of a frame is serial, and its critical path is {:.2f}%.",
               100 * scaling["serial_share"].get<double>(),
               100 * scaling["critical_path_share"].get<double>());
    for (const auto &[cores, gain] : scaling["speed_up_on_cores"].items())
      fmt::print(" {} cores could be {:.1f} times as fast as one.", cores, gain.get<double>());
    fmt::print("\n");
  }
  if (const Json &ranks = report["ranks"]; ranks["count"] > 1)
    fmt::print("Ranks: the busiest of {} has {:.2f} times the mean work. Per frame, a rank sends up to "
               "{:.0f} bytes and "
               "{:.0f} messages, and joins {:.0f} collectives.\n",
               text(ranks["count"]), ranks["busiest_over_mean"].get<double>(), ranks["bytes"].get<double>(),
               ranks["messages"].get<double>(), ranks["collectives"].get<double>());
}

/// Seconds per frame, in all and for each loop.
using Times = std::vector<std::pair<std::string, double>>;

Times timesOf(const Json &report) {
  Times times{{"frame", report.at("seconds_per_frame")}};
  for (const Json &loop : report.at("loops")) {
    auto same = std::ranges::find(times, labelOf(loop), &Times::value_type::first);
    if (same == times.end())
      same = times.emplace(same, labelOf(loop), 0);
    same->second += loop.at("seconds").get<double>() / report.at("frames").get<double>();
  }
  return times;
}

Times readTimes(const std::string &path) {
  std::ifstream file(path);
  if (!file)
    throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  try {
    return timesOf(Json::parse(file));
  } catch (const std::exception &error) {
    throw std::runtime_error(
        fmt::format("{} is not a report of `mote bench --json`: {}", path, error.what()));
  }
}

/// Follows links. Throws if the file there is anything but an earlier report, or empty.
fs::path placeOfReport(const std::string &path) {
  if (!fs::is_regular_file(path))
    return path;
  if (const Json earlier = Json::parse(std::ifstream(path), nullptr, /*allow_exceptions=*/false);
      !fs::is_empty(path) && !earlier.contains("seconds_per_frame"))
    throw std::runtime_error(fmt::format(
        "{} is in the way, and `mote bench` did not write it; move it, or choose another name", path));
  return fs::canonical(path);
}

void printComparison(const Times &before, const Times &now) {
  const auto row = [](const auto &...cells) { fmt::print("{:>12} {:>12} {:>8}  {}\n", cells...); };
  fmt::print("\n");
  row("before", "now", "speed-up", "");
  for (const auto &[label, seconds] : now)
    if (const auto old = std::ranges::find(before, label, &Times::value_type::first); old != before.end())
      row(spellSeconds(old->second), spellSeconds(seconds), fmt::format("{:.2f}", old->second / seconds),
          label);
    else
      row("", spellSeconds(seconds), "", label);
  for (const auto &[label, seconds] : before)
    if (std::ranges::count(now, label, &Times::value_type::first) == 0)
      row(spellSeconds(seconds), "", "", label);
}

/// Runs the program again without each pass in turn.
Json ablate(const Options &options, double secondsPerFrame) {
  Json seconds = Json::object();
  fmt::print("\n{:>12} {:>12} {:>9}\n", "without", "frame", "slow-down");
  for (const auto &[name, pass] : kOptimizationNames) {
    if (std::ranges::count(options.compile.disabled, pass) > 0)
      continue;
    Options without = options;
    without.compile.disabled.push_back(pass);
    const double slower = measureFrames(without, {.print = [](std::string_view) {}})["seconds_per_frame"];
    seconds[name] = slower;
    fmt::print("{:>12} {:>12} {:>9.2f}\n", name, spellSeconds(slower), slower / secondsPerFrame);
  }
  return seconds;
}

} // namespace

void bench(Options options) {
  const Times before = options.comparePath ? readTimes(*options.comparePath) : Times();
  const bool writesReport = options.jsonPath && isFirstLaunched();
  const fs::path reportPath = writesReport ? placeOfReport(*options.jsonPath) : "";
  if (options.tune)
    options.compile.gpu.value().plan = tune(options);
  Json report = measureProgram(options);
  report["bytes_per_second"] = measureBandwidth(report["threads"]);
  printSummary(report);
  printTimes(report);
  printScaling(report);
  if (options.comparePath)
    printComparison(before, timesOf(report));
  if (options.ablate)
    report["seconds_per_frame_without"] = ablate(options, report["seconds_per_frame"]);
  if (writesReport)
    io::writeAtomically(reportPath, [&](io::File &file) {
      // A path need not be valid UTF-8.
      file.write(report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
    });
}

} // namespace mote::tool
