#include "tools/mote/Measurement.h"

#include "runtime/base/Memory.h"
#include "tools/mote/Excerpts.h"
#include "tools/session/Session.h"

#include <cmath>
#include <fmt/format.h>
#include <numeric>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

namespace mote::tool {
namespace {

/// The total of some times, and their standard deviation as a fraction of their mean.
class Samples {
public:
  void add(double seconds) {
    const double fromOldMean = seconds - (count > 0 ? sum / count : seconds);
    sum += seconds;
    least = std::min(least, seconds);
    ++count;
    squares += fromOldMean * (seconds - sum / count);
  }
  double fastest() const { return least; }
  double total() const { return sum; }
  double spread() const {
    return count > 1 && sum > 0 ? std::sqrt(squares / (count - 1)) / (sum / count) : 0;
  }

private:
  double count = 0, sum = 0, squares = 0, least = INFINITY;
};

int64_t peakResidentBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return int64_t{usage.ru_maxrss} * 1024;
}

double timeCall(Session &session, const char *kernel) {
  const runtime::Stopwatch stopwatch;
  session.call(kernel);
  return stopwatch.seconds();
}

/// What a loop reads and writes of each element's own fields.
int64_t ownBytes(const abi::Description &description, const abi::Loop &loop) {
  int64_t bytes = 0;
  for (const abi::Access &access : loop.accesses)
    if (access.reach.kind == abi::Reach::Kind::Own || access.mode == abi::Mode::Store)
      for (const int column : access.columns)
        bytes += abi::sizeOf(description.view(access.owner).record->columns[column].type);
  return bytes;
}

Json choresOf(const runtime::LoopTime &time) {
  Json chores = Json::object();
  for (size_t chore = 0; chore < time.chores.size(); ++chore)
    if (time.chores[chore] > 0)
      chores[runtime::kChoreNames[chore]] = time.chores[chore];
  return chores;
}

Json loopsOf(const runtime::Program &program, std::span<const Samples> perFrame) {
  Json loops = Json::array();
  for (size_t index = 0; index < perFrame.size(); ++index) {
    const abi::Loop &loop = program.description().loops[index];
    const runtime::LoopTime &time = program.loopTimes()[index];
    const auto isFusion = [](const std::string &remark) { return remark.starts_with("fused"); };
    if (time.runs > 0)
      loops.push_back({{"place", spell(placeOf(loop))},
                       {"fused", std::ranges::any_of(loop.remarks, isFusion)},
                       {"kernel", loop.kernel},
                       {"runs", time.runs},
                       {"elements", time.elements},
                       {"bytes", static_cast<double>(time.elements) *
                                     static_cast<double>(ownBytes(program.description(), loop))},
                       {"seconds", time.seconds()},
                       {"hidden_seconds", choresOf(time)},
                       {"spread", perFrame[index].spread()}});
  }
  return loops;
}

Json setsOf(const runtime::Program &program) {
  Json sets = Json::array();
  for (int index = 0; const abi::Set &set : program.description().sets)
    sets.push_back({{"name", set.name}, {"particles", program.count(abi::OwnerId::set(index++))}});
  return sets;
}

Json gridsOf(const runtime::Program &program) {
  Json grids = Json::array();
  for (int index = 0; const abi::Grid &grid : program.description().shownGrids()) {
    const runtime::GridUsage usage = program.gridUsage(index++);
    grids.push_back({{"name", grid.name}, {"active_blocks", usage.activeBlocks}, {"bytes", usage.bytes}});
  }
  return grids;
}

Json scalingOf(const runtime::Team::Profile &profile, double seconds) {
  const double serial = seconds - profile.taskSeconds;
  Json speedUps = Json::object();
  for (size_t number = 0; const int cores : runtime::Team::Profile::kCores)
    speedUps[std::to_string(cores)] = seconds / (serial + profile.secondsOnCores[number++]);
  return {{"serial_share", serial / seconds},
          {"critical_path_share", (serial + profile.longestSeconds) / seconds},
          {"speed_up_on_cores", speedUps}};
}

/// Runs one more frame, cut up for many cores. Gives null if that might leave a trace, or fails.
Json measureScaling(Session &session) {
  runtime::Program &program = session.program();
  if (!session.isSimulation() || !session.gpuName().empty() || program.isStopped() ||
      !program.ranks().isAlone() ||
      std::ranges::count(program.description().events, abi::Event::Kind::Save, &abi::Event::kind) > 0)
    return nullptr;
  runtime::Team::Profile profile;
  program.profileWith(&profile);
  Json scaling;
  try {
    scaling = scalingOf(profile, timeCall(session, "frame"));
  } catch (const runtime::RunError &) {
    // The frames that were asked for have run.
  }
  program.profileWith(nullptr);
  return scaling;
}

double workSoFar(const runtime::Program &program) {
  double work = 0;
  for (size_t index = 0; const runtime::LoopTime &time : program.loopTimes())
    work += double(time.elements) * double(program.description().loops[index++].cost);
  return work;
}

/// The traffic is that of the rank with the most, per frame. Each frame has its own busiest rank.
Json ranksOf(const runtime::Program &program, runtime::Ranks::Traffic before,
             std::span<const double> workAfterFrames) {
  runtime::Ranks &ranks = program.ranks();
  const runtime::Ranks::Traffic now = ranks.traffic();
  double work = 0, busiest = 0;
  for (const double after : workAfterFrames)
    busiest += ranks.most(after - std::exchange(work, after));
  const auto perFrame = [&](int64_t count) {
    return double(ranks.most(count)) / double(workAfterFrames.size());
  };
  return {{"count", ranks.size()},
          {"bytes", perFrame(now.bytes - before.bytes)},
          {"messages", perFrame(now.messages - before.messages)},
          {"collectives", perFrame(now.collectives - before.collectives)},
          {"busiest_over_mean", busiest * ranks.size() / std::max(ranks.reduce(work, std::plus()), 1.0)}};
}

} // namespace

Json measureProgram(const Options &options) {
  if (!options.compile.gpu)
    return measureFrames(options, {.timeLoops = true});
  // Timing a GPU's loops puts events between them, and breaks up its graphs. So they get a run of their own.
  Json report = measureFrames(options, {});
  const Json timed = measureFrames(options, {.timeLoops = true, .print = [](std::string_view) {}});
  for (const char *key : {"loops", "seconds_with_loops_timed"})
    report[key] = timed[key];
  report["ranks"]["busiest_over_mean"] = timed["ranks"]["busiest_over_mean"];
  return report;
}

Json measureFrames(const Options &options, runtime::RunOptions runOptions) {
  bool isQuiet = false;
  runOptions.print = [&, print = runOptions.print](std::string_view line) {
    if (!isQuiet)
      print ? print(line) : fmt::print("{}\n", line);
  };
  Session session(options, std::move(runOptions));
  const char *kernel = session.isSimulation() ? "frame" : "main";
  int64_t frames = session.isSimulation() ? session.frames() : 1;
  if (frames < 1)
    throw std::runtime_error("`param frames` leaves nothing to time; give --frames");
  Json kernels = Json::array();
  if (session.has("init"))
    kernels.push_back(
        {{"name", "init"}, {"calls", 1}, {"seconds", timeCall(session, "init")}, {"spread", 0}});
  session.call("frame");

  runtime::Program &program = session.program();
  std::ranges::fill(program.loopTimes(), runtime::LoopTime{});
  const runtime::Ranks::Traffic traffic = program.ranks().traffic();
  Samples whole;
  std::vector<double> work;
  std::vector<Samples> loops(program.loopTimes().size());
  for (int64_t frame = 0; frame < frames; ++frame) {
    whole.add(timeCall(session, kernel));
    for (size_t index = 0; index < loops.size(); ++index)
      loops[index].add(program.loopTimes()[index].seconds() - loops[index].total());
    work.push_back(workSoFar(program));
    if (program.isStopped())
      frames = frame + 1;
  }
  const Json ranks = ranksOf(program, traffic, work);
  session.refuseNan(1 + frames);
  kernels.push_back(
      {{"name", kernel}, {"calls", frames}, {"seconds", whole.total()}, {"spread", whole.spread()}});

  Json report{{"program", options.compile.path},
              {"cpu", session.code().cpu},
              {"gpu", session.gpuName()},
              {"gpu_plan", options.compile.gpu ? session.code().gpuPlan.name() : ""},
              {"lanes", session.code().lanes},
              {"threads", program.threads()},
              {"frames", frames},
              {"seconds_per_frame", whole.total() / static_cast<double>(frames)},
              {"fastest_frame_seconds", whole.fastest()},
              {"compile_seconds", session.compileSeconds()},
              {"cached", session.code().fromCache},
              {"peak_bytes", program.ranks().most(peakResidentBytes())},
              {"ranks", ranks},
              {"kernels", kernels},
              {"loops", loopsOf(program, loops)},
              {"seconds_with_loops_timed", whole.total()},
              {"sets", setsOf(program)},
              {"grids", gridsOf(program)}};
  isQuiet = true;
  report["scaling"] = measureScaling(session);
  return report;
}

double measureBandwidth(int threads) {
  constexpr int kPasses = 2;
  // The system may report the cache of a whole socket, of which one core reaches only a part.
  constexpr int64_t kLeastBytes = 64 << 20, kMostBytesPerThread = 128 << 20, kCachesPerArray = 4;
  const int64_t bytes = std::clamp<int64_t>(kCachesPerArray * sysconf(_SC_LEVEL3_CACHE_SIZE), kLeastBytes,
                                            kMostBytesPerThread * threads);
  const runtime::Mapping array(bytes, {"measuring the memory's speed", {}});
  std::fill_n(array.data(), bytes, std::byte{1});
  const int64_t half = bytes / threads / 2;
  double fastest = INFINITY;
  for (int pass = 0; pass < kPasses; ++pass) {
    const runtime::Stopwatch stopwatch;
    {
      std::vector<std::jthread> copiers;
      copiers.reserve(threads);
      for (int thread = 0; thread < threads; ++thread)
        copiers.emplace_back(
            [half, start = array.data() + 2 * half * thread] { std::copy_n(start, half, start + half); });
    }
    fastest = std::min(fastest, stopwatch.seconds());
  }
  return static_cast<double>(bytes) / fastest;
}

} // namespace mote::tool
