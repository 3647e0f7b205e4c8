#include "tools/mote/Commands.h"
#include "tools/mote/Excerpts.h"
#include "tools/mote/Progress.h"
#include "tools/mote/RunOutput.h"
#include "tools/mote/StopSignals.h"
#include "tools/mote/show/LiveView.h"

#include <bit>

namespace mote::tool {
namespace {

class Run {
public:
  explicit Run(const Options &options) : options(options), session(options, hooks()) {
    if (!session.isSimulation() && options.resumeFolder)
      throw std::runtime_error("a program with `kernel main()` has no frames, and so nothing to resume");
    if (!session.isSimulation() && options.show)
      throw std::runtime_error(
          "a program with `kernel main()` has no frames to show; write `init` and `frame`");
    const abi::Description &state = session.program().description();
    const bool hasState = !state.sets.empty() || !state.grids.empty() || !state.globals.fields.empty();
    if (session.isSimulation())
      deferStopSignals();
    if (options.show)
      window = LiveView::open(options, session.program());
    if (!options.noOutput &&
        (!state.tables.empty() ||
         (session.isSimulation() && (hasState || options.outputFolder || options.resumeFolder))))
      output.emplace(options, session);
  }

  void run() {
    try {
      session.isSimulation() ? runFrames() : session.call("main");
    } catch (const runtime::RunError &) {
      // The frames that lead up to an error are the ones that its author wants to see.
      try {
        finish(/*hasFailed=*/true);
      } catch (const std::runtime_error &second) {
        tell("{}", describeError(second.what()));
      }
      throw;
    }
    finish(/*hasFailed=*/false);
  }

private:
  runtime::RunOptions hooks() {
    runtime::RunOptions told;
    told.print = [this](std::string_view line) {
      progress.hide();
      // No exception may start here; errors on the stream are looked for at exit.
      std::fwrite(line.data(), 1, line.size(), stdout);
      std::fputc('\n', stdout);
    };
    told.afterRecord = [this] {
      if (output)
        output->afterRecord();
    };
    told.duringGradient = [this](runtime::GradientProgress now) { progress.update(now); };
    if (options.show)
      told.poll = [this] {
        if (window)
          window->respond();
      };
    return told;
  }

  void runFrames() {
    const std::optional<int64_t> resumed = output ? output->checkpointedFrame() : std::nullopt;
    done = resumed.value_or(0);
    progress.start(done, session.frames());
    if (resumed) {
      hasEnded = output->isUnchanged() && session.program().isStopped();
    } else {
      session.call("init");
      afterFrame();
    }
    runtime::Ranks &ranks = session.program().ranks();
    while (done < session.frames() && !hasEnded && !ranks.any(isStopRequested()) &&
           !(window && window->isClosed())) {
      session.call("frame");
      ++done;
      afterFrame();
      progress.update(done);
    }
    session.refuseNan(done);
  }

  void afterFrame() {
    // A run that writes few frames, or none, then goes on for less than twice as long as it should have.
    if (std::has_single_bit(uint64_t(done)))
      session.refuseNan(done);
    hasEnded = session.program().isStopped();
    if (output)
      output->afterFrame(done);
    if (window)
      window->afterFrame(done);
  }

  void finish(bool hasFailed) {
    window.reset();
    progress.hide();
    const bool isComplete = hasEnded || done >= session.frames();
    if (session.isSimulation())
      tell("{} {} of {} frames in {}{}.\n",
           hasFailed    ? "Failed after"
           : isComplete ? "Ran"
                        : "Stopped after",
           done, std::max(done, session.frames()), spellSeconds(progress.seconds()),
           hasEnded ? ", up to `stop()`" : "");
    if (output)
      output->finish(hasFailed || !session.isSimulation() ? std::nullopt : std::optional(done), isComplete);
  }

  const Options &options;
  Progress progress;
  std::unique_ptr<LiveView> window;
  Session session;
  std::optional<RunOutput> output;
  int64_t done = 0;
  bool hasEnded = false;
};

} // namespace

void run(const Options &given) {
  const Options options = given.resumeFolder ? resumedOptions(given) : given;
  // What has been printed then survives a signal, and shows at once through a pipe.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Run(options).run();
}

} // namespace mote::tool
