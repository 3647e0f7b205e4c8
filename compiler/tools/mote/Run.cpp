#include "compiler/tools/mote/Commands.h"
#include "compiler/tools/mote/Excerpts.h"
#include "compiler/tools/mote/Progress.h"
#include "runtime/io/OutputFolder.h"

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
      : options(options), executable(executable), progress(progress) {
    if (!options.noOutput)
      recorder.emplace(executable.program().description(), options.recorder);
    if (recorder && recorder->sources().empty())
      recorder.reset();
  }

  void run() {
    if (recorder)
      recorder->open(claimFolder());
    setStopHandler(requestStop);
    try {
      runFrames();
    } catch (const runtime::RunError &) {
      // The frames that lead up to an error are the ones that its author wants to see.
      try {
        finish("Failed after");
      } catch (const std::runtime_error &second) {
        fmt::print(stderr, "{}", describeError(second.what()));
      }
      throw;
    }
    finish(done < executable.frames() ? "Stopped after" : "Ran");
  }

private:
  std::filesystem::path claimFolder() const {
    if (options.outputFolder)
      return io::claimFolder(*options.outputFolder, options.overwrite);
    const auto usual = "out" / std::filesystem::path(options.compile.path).stem();
    return options.overwrite ? io::claimFolder(usual, true) : io::claimNumberedFolder(usual);
  }

  void runFrames() {
    progress.start(executable.frames());
    executable.call("init");
    record();
    while (done < executable.frames() && receivedSignal == 0) {
      executable.call("frame");
      record();
      progress.update(++done);
    }
  }

  void record() {
    if (!recorder)
      return;
    handOver();
    const runtime::Program &program = executable.program();
    globals = program.readGlobals();
    for (const io::Source &source : recorder->sources())
      arriving.push_back(source.grid ? program.requestGrid(source.index) : program.requestSet(source.index));
    // A GPU copies this frame while it computes the next.
    if (!options.compile.gpu)
      handOver();
  }

  void handOver() {
    if (arriving.empty())
      return;
    io::Frame frame{.globals = std::move(globals)};
    for (std::future<runtime::Snapshot> &snapshot : std::exchange(arriving, {}))
      frame.snapshots.push_back(snapshot.get());
    recorder->add(std::move(frame));
  }

  void finish(std::string_view outcome) {
    progress.hide();
    fmt::print(stderr, "{} {} of {} frames in {}.\n", outcome, done, executable.frames(),
               spellSeconds(progress.seconds()));
    handOver();
    if (recorder)
      for (const auto &[purpose, path] : recorder->finish())
        fmt::print(stderr, "  {:<12}{}\n", purpose, path.string());
  }

  const Options &options;
  Executable &executable;
  Progress &progress;
  std::optional<io::Recorder> recorder;
  /// The frame that the recorder has not been given yet.
  runtime::Snapshot globals;
  std::vector<std::future<runtime::Snapshot>> arriving;
  int64_t done = 0;
};

} // namespace

void run(const Options &options) {
  // What has been printed then survives a signal, and shows at once through a pipe.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  Progress progress;
  Executable executable(options, {.print = [&](std::string_view line) {
                          progress.hide();
                          // No exception may start here; errors on the stream are looked for at exit.
                          std::fwrite(line.data(), 1, line.size(), stdout);
                          std::fputc('\n', stdout);
                        }});
  if (!executable.isSimulation())
    return executable.call("main");
  Simulation(options, executable, progress).run();
  // Dying of the signal tells a shell script to stop too.
  if (receivedSignal != 0)
    std::raise(receivedSignal);
}

} // namespace mote::tool
