#include "tools/mote/Commands.h"
#include "tools/mote/Excerpts.h"
#include "tools/mote/Progress.h"
#include "tools/mote/RunOutput.h"
#include "tools/mote/StopSignals.h"

#include <bit>

namespace mote::tool {
namespace {

class Simulation {
public:
  Simulation(const Options &options, Session &session, Progress &progress)
      : session(session), progress(progress) {
    deferStopSignals();
    const abi::Description &state = session.program().description();
    const bool hasState = !state.sets.empty() || !state.grids.empty() || !state.globals.fields.empty();
    if (!options.noOutput && (hasState || options.outputFolder || options.resumeFolder))
      output.emplace(options, session);
  }

  void run() {
    try {
      runFrames();
    } catch (const runtime::RunError &) {
      // The frames that lead up to an error are the ones that its author wants to see.
      try {
        finish("Failed after", std::nullopt);
      } catch (const std::runtime_error &second) {
        tell("{}", describeError(second.what()));
      }
      throw;
    }
    finish(done < session.frames() ? "Stopped after" : "Ran", done);
  }

private:
  void runFrames() {
    const std::optional<int64_t> resumed = output ? output->checkpointedFrame() : std::nullopt;
    done = resumed.value_or(0);
    progress.start(done, session.frames());
    if (!resumed) {
      session.call("init");
      afterFrame();
    }
    while (done < session.frames() && !isStopRequested()) {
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
    if (output)
      output->afterFrame(done);
  }

  void finish(std::string_view outcome, std::optional<int64_t> checkpointFrame) {
    progress.hide();
    tell("{} {} of {} frames in {}.\n", outcome, done, std::max(done, session.frames()),
         spellSeconds(progress.seconds()));
    if (output)
      output->finish(checkpointFrame);
  }

  Session &session;
  Progress &progress;
  std::optional<RunOutput> output;
  int64_t done = 0;
};

} // namespace

void run(const Options &given) {
  const Options options = given.resumeFolder ? resumedOptions(given) : given;
  // What has been printed then survives a signal, and shows at once through a pipe.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Progress progress;
  Session session(options, {.print = [&](std::string_view line) {
                    progress.hide();
                    // No exception may start here; errors on the stream are looked for at exit.
                    std::fwrite(line.data(), 1, line.size(), stdout);
                    std::fputc('\n', stdout);
                  }});
  if (!session.isSimulation() && options.resumeFolder)
    throw std::runtime_error("a program with `kernel main()` has no frames, and so nothing to resume");
  if (!session.isSimulation())
    return session.call("main");
  Simulation(options, session, progress).run();
  raiseDeferredSignal();
}

} // namespace mote::tool
