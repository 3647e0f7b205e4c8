// `--show`: the running simulation in a window. It works on the simulation's own thread, so it never sees
// half a frame.
#pragma once

#include "runtime/output/Painter.h"
#include "tools/mote/Options.h"
#include "tools/mote/show/Window.h"

namespace mote::tool {

class LiveView {
public:
  /// Throws if there is nothing to draw. Where there can be no window, it says why and gives null.
  static std::unique_ptr<LiveView> open(const Options &options, const runtime::Program &program);
  LiveView(const Options &options, const runtime::Program &program);

  /// Shows the state if it is time to, and waits while the user has paused.
  void afterFrame(int64_t frame);
  /// Answers the user with the last state shown. A kernel may be running.
  void respond() { handleEvents(0); }
  bool isClosed() const { return closed; }

private:
  /// A word in the bar at the top, which can be clicked.
  struct Button {
    std::string text;
    int left, top;
  };

  void takeShot(int64_t frame);
  void handleEvents(int milliseconds);
  void handle(const Window::Event &event);
  void choose(size_t button);
  /// The first pauses, and the others are fields.
  std::vector<Button> buttons() const;
  void redraw();

  const runtime::Program &program;
  io::FilmOptions filmOptions;
  io::View view;
  Window window;
  /// The empty name stands for the default.
  std::vector<std::string> fields;
  size_t chosenField = 0;
  std::optional<io::Film> film;
  std::optional<io::Framing> framing;
  std::array<int, 2> pointer{};
  bool paused = false, closed = false, wantsShot = true, wantsRedraw = false;
  runtime::Stopwatch sinceShot, sinceFrame;
  double secondsToShow = 0;
};

} // namespace mote::tool
