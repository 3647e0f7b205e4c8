// `mote run --verify`: runs a program in lockstep with its plain build, and reports the outcome.
#include "tools/mote/Commands.h"
#include "tools/mote/Excerpts.h"
#include "tools/mote/Progress.h"
#include "tools/mote/verify/Gradients.h"
#include "tools/mote/verify/Lockstep.h"

#include "llvm/ADT/STLExtras.h"

#include <fmt/format.h>

namespace mote::tool {
namespace {

struct Outcome {
  std::optional<Finding> finding;
  std::string kernel;
  /// The frames that were started.
  int64_t frames = 0;
};

Outcome runInLockstep(Lockstep &builds, int64_t frames, llvm::function_ref<void(int64_t)> afterFrame) {
  const bool simulates = builds.optimized().isSimulation();
  Outcome outcome{.kernel = simulates ? "init" : "main"};
  outcome.finding = builds.call(outcome.kernel);
  while (simulates && !outcome.finding && outcome.frames < frames &&
         !builds.optimized().program().isStopped()) {
    outcome.kernel = "frame";
    outcome.finding = builds.call(outcome.kernel);
    afterFrame(++outcome.frames);
  }
  return outcome;
}

bool isSameLoop(const abi::Trace &left, const abi::Trace &right) {
  return std::ranges::equal(left, right, {}, spell, spell);
}

/// Nothing if the build cannot be made or stops with an error, which must not hide the difference in hand.
std::optional<Outcome> runUnfused(Options options, int64_t frames) {
  options.compile.disabled.push_back(Optimization::Fuse);
  options.compile.printIrAfterAll = options.compile.timePasses = false;
  try {
    Lockstep builds(options, Watch::WithoutSaves, [](std::string_view) {});
    return runInLockstep(builds, frames, [](int64_t) {});
  } catch (const std::runtime_error &) {
    return std::nullopt;
  }
}

/// Values that fusion hands over in registers cannot be seen, so a fault in one part may show only in the
/// next. Run apart, the parts tell which it is. Gives a note on what came of that.
std::string separateFusedLoops(const Options &options, Outcome &outcome) {
  const std::vector<abi::Trace> together = outcome.finding.value().together;
  if (together.size() < 2 || llvm::is_contained(options.compile.disabled, Optimization::Fuse))
    return "";
  const std::optional<Outcome> apart = runUnfused(options, outcome.frames);
  const auto isFound = [&](const abi::Trace &loop) { return isSameLoop(loop, apart->finding->trace); };
  if (apart && apart->finding && llvm::any_of(together, isFound)) {
    outcome = *apart;
    return "These values are from a second run, with --disable fuse, since the loop ran as one with "
           "another.\n";
  }
  std::vector<std::string> places;
  for (const abi::Trace &loop : together)
    places.push_back(loop.empty() ? "an unknown place" : spell(loop.front()));
  return fmt::format("The loops at {} ran as one.{}\n", fmt::join(places, " and "),
                     apart && !apart->finding ? " With --disable fuse the builds agree." : "");
}

std::string describe(const Outcome &outcome) {
  const Finding &finding = outcome.finding.value();
  constexpr std::array kPlaces = {"after this loop", "in the serial code before this loop",
                                  "in this loop or the serial code before it", "at this check",
                                  "in the serial code that ends the kernel"};
  const Difference &difference = finding.difference;
  std::string text = describeError(
      fmt::format("the optimized and the plain build differ {}", kPlaces.at(size_t(finding.place))),
      finding.trace);
  const auto add = [&](std::string_view label, const std::string &value) {
    text += fmt::format("  {:<11}{}\n", label, value);
  };
  add("when",
      outcome.frames ? fmt::format("frame {}", outcome.frames) : fmt::format("in `{}`", outcome.kernel));
  add("what", difference.subject);
  add("optimized", difference.optimized + (finding.neverStored ? ", since the loop does not store it" : ""));
  add("plain", difference.plain);
  if (difference.bound > 0)
    add("rounding", fmt::format("explains a difference of up to {:.2g}", difference.bound));
  return text;
}

std::string describeAgreement(const Lockstep &builds) {
  const Tally &values = builds.values();
  std::string text =
      fmt::format("Compared {} values after {} runs of parallel loops, and {} printed lines.\n",
                  values.compared, builds.loopsCompared(), builds.linesCompared());
  if (values.unequal > 0)
    text +=
        fmt::format("{} values were not equal, and differed by at most {:.0f}% of what rounding explains.\n",
                    values.unequal, std::ceil(100 * values.closestCall));
  return text;
}

} // namespace

void verify(const Options &options) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Progress progress;
  Outcome outcome;
  {
    Lockstep builds(options, Watch::Loops, [&](std::string_view line) {
      progress.hide();
      fmt::print("{}\n", line);
    });
    const int64_t frames = builds.optimized().frames();
    progress.start(0, frames);
    try {
      outcome = runInLockstep(builds, frames, [&](int64_t done) { progress.update(done); });
    } catch (const runtime::RunError &) {
      progress.hide();
      fmt::print(stderr, "The optimized and the plain build agree, and stop with the same error.\n{}",
                 describeAgreement(builds));
      throw;
    }
    progress.hide();
    if (!outcome.finding) {
      const std::string span =
          builds.optimized().isSimulation()
              ? fmt::format("for {} frame{}", outcome.frames, outcome.frames == 1 ? "" : "s")
              : "throughout `main`";
      fmt::print(stderr, "The optimized and the plain build agree {}.\n{}", span, describeAgreement(builds));
      builds.optimized().refuseNan(outcome.frames);
      if (!builds.optimized().program().description().reversals.empty())
        verifyGradients(options);
      return;
    }
  }
  const std::string note = separateFusedLoops(options, outcome);
  throw CompileError(describe(outcome) + note);
}

} // namespace mote::tool
