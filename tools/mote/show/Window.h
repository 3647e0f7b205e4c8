// A window on an X display, which Wayland desktops have too. XCB is loaded when one is opened, so Mote runs
// without.
#pragma once

#include "runtime/output/Image.h"

#include <memory>
#include <optional>

namespace mote::tool {

class Window {
public:
  struct Event {
    enum class Kind : uint8_t { Expose, Resize, Close, Key, Press, Drag, Scroll };
    Kind kind;
    /// The pointer's place, or the new size.
    int x = 0, y = 0;
    /// A key's X symbol, which for ASCII is its code. For Scroll, 1 or -1.
    int code = 0;
  };
  static constexpr int kTab = 0xff09, kEscape = 0xff1b;

  /// Throws a std::runtime_error that says why there can be none.
  Window(const std::string &title, int width, int height);
  ~Window();

  /// Waits for one at most this long.
  std::optional<Event> nextEvent(int milliseconds);
  void show(const io::Image &image);

private:
  struct Display;
  std::unique_ptr<Display> display;
};

} // namespace mote::tool
