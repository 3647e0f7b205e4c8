#include "compiler/tools/mote/Commands.h"
#include "compiler/tools/mote/Excerpts.h"
#include "compiler/tools/mote/Progress.h"
#include "compiler/tools/mote/Resume.h"
#include "compiler/tools/mote/RunOutput.h"

#include <fmt/format.h>

#include <atomic>
#include <csignal>

namespace mote::tool {
namespace {

std::atomic<int> receivedSignal;

void setStopHandler(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

/// The first signal stops the run at the end of the frame, and a second one at once.
void requestStop(int signal) {
  receivedSignal = signal;
  setStopHandler(SIG_DFL);
}

class Simulation {
public:
  Simulation(const Options &options, Executable &executable, Progress &progress)
      : executable(executable), progress(progress) {
    setStopHandler(requestStop);
    const abi::Description &state = executable.program().description();
    const bool hasState = !state.sets.empty() || !state.grids.empty() || !state.globals.fields.empty();
    if (!options.noOutput && (hasState || options.outputFolder || options.resumeFolder))
      output.emplace(options, executable.program());
  }

  void run() {
    try {
      runFrames();
    } catch (const runtime::RunError &) {
      // The frames that lead up to an error are the ones that its author wants to see.
      try {
        finish("Failed after", std::nullopt);
      } catch (const std::runtime_error &second) {
        fmt::print(stderr, "{}", describeError(second.what()));
      }
      throw;
    }
    finish(done < executable.frames() ? "Stopped after" : "Ran", done);
  }

private:
  void runFrames() {
    const std::optional<int64_t> resumed = output ? output->checkpointedFrame() : std::nullopt;
    done = resumed.value_or(0);
    progress.start(done, executable.frames());
    if (!resumed) {
      executable.call("init");
      afterFrame();
    }
    while (done < executable.frames() && receivedSignal == 0) {
      executable.call("frame");
      ++done;
      afterFrame();
      progress.update(done);
    }
  }

  void afterFrame() {
    if (output)
      output->afterFrame(done, done == executable.frames());
  }

  void finish(std::string_view outcome, std::optional<int64_t> checkpointFrame) {
    progress.hide();
    fmt::print(stderr, "{} {} of {} frames in {}.\n", outcome, done, std::max(done, executable.frames()),
               spellSeconds(progress.seconds()));
    if (output)
      output->finish(checkpointFrame);
  }

  Executable &executable;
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
  Executable executable(options, {.print = [&](std::string_view line) {
                          progress.hide();
                          // No exception may start here; errors on the stream are looked for at exit.
                          std::fwrite(line.data(), 1, line.size(), stdout);
                          std::fputc('\n', stdout);
                        }});
  if (!executable.isSimulation() && options.resumeFolder)
    throw std::runtime_error("a program with `kernel main()` has no frames, and so nothing to resume");
  if (!executable.isSimulation())
    return executable.call("main");
  Simulation(options, executable, progress).run();
  // Dying of the signal tells a shell script to stop too.
  if (receivedSignal != 0)
    std::raise(receivedSignal);
}

} // namespace mote::tool
