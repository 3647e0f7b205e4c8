#include "tools/mote/verify/Gradients.h"

#include "tools/mote/Commands.h"
#include "tools/mote/Excerpts.h"
#include "tools/mote/Progress.h"

#include <fmt/format.h>

#include <cmath>

namespace mote::tool {
namespace {

using runtime::Slopes;
using Difference = Slopes::Difference;

constexpr double kTolerance = 1e-5;
/// Differences that agree with each other this well show a smooth loss.
constexpr double kSmoothness = 1e-3;
/// A derivative this many times as steep as the loss is over the longest step says nothing of that.
constexpr double kChaos = 100;
/// How many roundings of the loss a whole simulation may add up to.
constexpr double kRoundings = 16;

double centre(const Difference &difference) { return (difference.below + difference.above) / 2; }

/// The smallest relative gap between the derivative and a difference.
double bestGap(const Slopes &slopes) {
  double best = INFINITY;
  for (const Difference &difference : slopes.differences)
    // At a kink, the derivative is that of one side.
    for (const double slope : {centre(difference), difference.below, difference.above}) {
      const double gap = std::abs(slope - slopes.derivative);
      // A loss that rounding has left as it was confirms nothing, unless the longest step does so too.
      if (slope != 0 || &difference == &slopes.differences.front())
        best = std::fmin(best, gap == 0 ? 0 : gap / std::max(std::abs(slope), slopes.termSize));
    }
  return best;
}

/// A difference that is the same on both sides and over the next shorter step, or null.
const Difference *findSettled(const Slopes &slopes) {
  const Difference *settled = nullptr;
  double best = kSmoothness;
  for (const Difference *at = slopes.differences.data(); at != &slopes.differences.back(); ++at) {
    const double rounding =
        kRoundings * std::numeric_limits<double>::epsilon() * slopes.lossSize / at[1].step;
    const double doubt = std::abs(at->above - at->below) + std::abs(centre(at[1]) - centre(*at)) + rounding;
    const double gap = std::abs(centre(*at) - slopes.derivative);
    // The derivative is on trial, so its size counts only as far as the loss's own.
    const double size = std::max(std::abs(centre(*at)), std::min(slopes.termSize, slopes.lossSize));
    if (doubt < best * size && gap > 10 * doubt) {
      best = doubt / size;
      settled = at;
    }
  }
  return settled;
}

class Verdicts {
public:
  void judge(const Slopes &slopes) {
    const std::string subject = fmt::format("in call {}, the gradient by `{}`", slopes.call, slopes.input);
    if (!std::isfinite(slopes.derivative))
      throw CompileError(
          describeError(subject + " is not finite; --check-finite names the line", slopes.trace));
    const Difference &longest = slopes.differences.front();
    const double steepest = std::max(std::abs(longest.below), std::abs(longest.above)), gap = bestGap(slopes);
    if (const Difference *settled = findSettled(slopes); settled && gap > kTolerance)
      throw CompileError(
          describeError(subject + " differs from differences", slopes.trace) +
          fmt::format("  gradient     {:.8g}, along a random direction\n"
                      "  differences  {:.8g}, over a relative step of {:g}\n"
                      "A `detach`, or a rule that is not its function's derivative, has this effect.\n",
                      slopes.derivative, centre(*settled), settled->step));

    if (steepest > 0 && std::abs(slopes.derivative) > kChaos * steepest)
      warn(slopes, fmt::format("{} is {:.2g} times as steep as the loss is over a change of {:g}%: chaos has "
                               "made it useless; differentiate a shorter time, or a smoother loss",
                               subject, std::abs(slopes.derivative) / steepest, 100 * longest.step));
    else if (gap > kTolerance)
      warn(slopes,
           fmt::format("{} cannot be checked, since the differences do not settle: the loss has kinks, "
                       "jumps or too much rounding there; the closest is off by {:.1g} of it",
                       subject, gap));
    if (gap <= kTolerance) {
      ++agreed;
      worstGap = std::max(worstGap, gap);
    }
    ++judged;
  }

  void summarize() const {
    if (judged == 0)
      return tell("No gradient was taken, so none was checked.\n");
    tell("{} of {} gradients agree with differences in f64{}.\n", agreed, judged,
         agreed > 0 ? fmt::format(", to {:.1g} or better", worstGap) : "");
  }

private:
  void warn(const Slopes &slopes, const std::string &text) {
    const std::string place = slopes.trace.empty() ? "mote" : spell(slopes.trace.front());
    if (warned.insert(place + slopes.input).second)
      tell("{}: warning: {}\n", place, text);
  }

  std::set<std::string> warned;
  int64_t judged = 0, agreed = 0;
  double worstGap = 0;
};

} // namespace

void verifyGradients(Options options) {
  options.compile.realBits = 64;
  options.compile.watch = Watch::WithoutSaves;
  options.compile.printIrAfterAll = options.compile.timePasses = false;
  Verdicts verdicts;
  Progress progress;
  Session session(options, {.print = [](std::string_view) {},
                            .duringGradient = [&](runtime::GradientProgress now) { progress.update(now); },
                            .afterDifferences =
                                [&](const Slopes &slopes) {
                                  progress.hide();
                                  verdicts.judge(slopes);
                                }});
  session.call(session.isSimulation() ? "init" : "main");
  for (int64_t frame = 0;
       session.isSimulation() && frame < session.frames() && !session.program().isStopped(); ++frame)
    session.call("frame");
  progress.hide();
  verdicts.summarize();
}

} // namespace mote::tool
