#include "tools/mote/show/Window.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <poll.h>
#include <xcb/xcb.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace mote::tool {
namespace {

void *findInXcb(const char *symbol) {
  static void *const library = dlopen("libxcb.so.1", RTLD_NOW | RTLD_LOCAL);
  void *const address = library ? dlsym(library, symbol) : nullptr;
  if (!address)
    throw std::runtime_error("libxcb.so.1 is not installed");
  return address;
}

#define XCB(name) reinterpret_cast<decltype(&xcb_##name)>(findInXcb("xcb_" #name))

template <class Reply>
auto own(Reply *reply) {
  return std::unique_ptr<Reply, decltype(&std::free)>(reply, std::free);
}

constexpr int kDepth = 24;

} // namespace

struct Window::Display {
  ~Display() {
    if (connection)
      disconnect(connection);
  }

  xcb_atom_t atom(std::string_view name) const {
    const auto reply = own(XCB(intern_atom_reply)(
        connection, XCB(intern_atom)(connection, 0, name.size(), name.data()), nullptr));
    return reply ? reply->atom : xcb_atom_t{XCB_ATOM_NONE};
  }

  int symbolOf(xcb_keycode_t key) const {
    const auto reply = own(
        XCB(get_keyboard_mapping_reply)(connection, XCB(get_keyboard_mapping)(connection, key, 1), nullptr));
    return reply && reply->keysyms_per_keycode > 0 ? int(*XCB(get_keyboard_mapping_keysyms)(reply.get())) : 0;
  }

  std::optional<Event> translate(const xcb_generic_event_t &event) const {
    using enum Event::Kind;
    // Keys, buttons and motion share this layout.
    const auto &input = reinterpret_cast<const xcb_button_press_event_t &>(event);
    const auto &change = reinterpret_cast<const xcb_configure_notify_event_t &>(event);
    switch (event.response_type & 0x7f) {
    case XCB_EXPOSE:
      return Event{Expose};
    case XCB_CONFIGURE_NOTIFY:
      return Event{Resize, change.width, change.height};
    case XCB_DESTROY_NOTIFY:
      return Event{Close};
    case XCB_CLIENT_MESSAGE:
      return reinterpret_cast<const xcb_client_message_event_t &>(event).data.data32[0] == deleteWindow
                 ? std::optional(Event{Close})
                 : std::nullopt;
    case XCB_KEY_PRESS:
      return Event{.kind = Key, .code = symbolOf(input.detail)};
    case XCB_MOTION_NOTIFY:
      return Event{Drag, input.event_x, input.event_y};
    case XCB_BUTTON_PRESS:
      if (input.detail == XCB_BUTTON_INDEX_4 || input.detail == XCB_BUTTON_INDEX_5)
        return Event{.kind = Scroll, .code = input.detail == XCB_BUTTON_INDEX_4 ? 1 : -1};
      return Event{Press, input.event_x, input.event_y};
    default:
      return std::nullopt;
    }
  }

  decltype(&xcb_disconnect) disconnect = XCB(disconnect);
  xcb_connection_t *connection = nullptr;
  xcb_window_t window = 0;
  xcb_gcontext_t context = 0;
  xcb_atom_t deleteWindow = 0;
};

Window::Window(const std::string &title, int width, int height) : display(std::make_unique<Display>()) {
  const char *const name = std::getenv("DISPLAY");
  if (!name || !*name)
    throw std::runtime_error("DISPLAY is not set");
  int screenNumber = 0;
  xcb_connection_t *const connection = display->connection = XCB(connect)(name, &screenNumber);
  if (XCB(connection_has_error)(connection) != 0)
    throw std::runtime_error(fmt::format("the display {} does not answer", name));
  const xcb_setup_t *const setup = XCB(get_setup)(connection);
  xcb_screen_iterator_t screen = XCB(setup_roots_iterator)(setup);
  for (; screenNumber > 0; --screenNumber)
    XCB(screen_next)(&screen);
  if (screen.data->root_depth != kDepth || setup->image_byte_order != XCB_IMAGE_ORDER_LSB_FIRST)
    throw std::runtime_error(fmt::format("the display {} does not have 24-bit colour", name));

  const xcb_window_t window = display->window = XCB(generate_id)(connection);
  const uint32_t events = XCB_EVENT_MASK_EXPOSURE | XCB_EVENT_MASK_STRUCTURE_NOTIFY |
                          XCB_EVENT_MASK_KEY_PRESS | XCB_EVENT_MASK_BUTTON_PRESS |
                          XCB_EVENT_MASK_BUTTON_1_MOTION;
  XCB(create_window)(connection, kDepth, window, screen.data->root, 0, 0, width, height, 0,
                     XCB_WINDOW_CLASS_INPUT_OUTPUT, screen.data->root_visual, XCB_CW_EVENT_MASK, &events);
  display->deleteWindow = display->atom("WM_DELETE_WINDOW");
  XCB(change_property)(connection, XCB_PROP_MODE_REPLACE, window, display->atom("WM_PROTOCOLS"),
                       XCB_ATOM_ATOM, 32, 1, &display->deleteWindow);
  XCB(change_property)(connection, XCB_PROP_MODE_REPLACE, window, XCB_ATOM_WM_NAME,
                       display->atom("UTF8_STRING"), 8, title.size(), title.data());
  display->context = XCB(generate_id)(connection);
  XCB(create_gc)(connection, display->context, window, 0, nullptr);
  XCB(map_window)(connection, window);
  XCB(flush)(connection);
}

Window::~Window() = default;

std::optional<Window::Event> Window::nextEvent(int milliseconds) {
  while (XCB(connection_has_error)(display->connection) == 0) {
    if (const auto event = own(XCB(poll_for_event)(display->connection))) {
      if (const std::optional<Event> known = display->translate(*event))
        return known;
    } else if (pollfd input{XCB(get_file_descriptor)(display->connection), POLLIN};
               poll(&input, 1, std::exchange(milliseconds, 0)) <= 0) {
      return std::nullopt;
    }
  }
  return Event{Event::Kind::Close};
}

void Window::show(const io::Image &image) {
  // A request holds at most 256 KiB.
  const int rowsAtOnce = std::max(1, 60'000 / image.width);
  std::vector<uint32_t> pixels(image.pixels.size());
  std::ranges::transform(image.pixels, pixels.begin(),
                         [](io::Color color) { return color[0] << 16 | color[1] << 8 | color[2]; });
  for (int top = 0; top < image.height; top += rowsAtOnce) {
    const int rows = std::min(rowsAtOnce, image.height - top);
    XCB(put_image)(display->connection, XCB_IMAGE_FORMAT_Z_PIXMAP, display->window, display->context,
                   image.width, rows, 0, int16_t(top), 0, kDepth, rows * image.width * 4,
                   reinterpret_cast<const uint8_t *>(&pixels[size_t(top) * image.width]));
  }
  XCB(flush)(display->connection);
}

} // namespace mote::tool
