#include "tools/mote/show/LiveView.h"

#include "runtime/output/Picture.h"
#include "tools/mote/StopSignals.h"
#include "tools/session/Tell.h"

#include <algorithm>
#include <cmath>

namespace mote::tool {
namespace {

constexpr int kBarRow = 20, kGap = 16;
constexpr double kDegreesPerPixel = 0.4, kFramesPerSecond = 60;
/// Showing takes at most one part in this many of a run's time.
constexpr double kSparingness = 5;

io::View windowView(io::View view) {
  if (view.height == 0) {
    view.width = view.width == io::View().width ? 900 : view.width;
    view.height = std::max(view.width * 3 / 4, io::View::kLeastPixels);
  }
  return view;
}

} // namespace

std::unique_ptr<LiveView> LiveView::open(const Options &options, const runtime::Program &program) {
  io::chooseDrawn(program.description(), options.recorder.film);
  try {
    return std::make_unique<LiveView>(options, program);
  } catch (const std::runtime_error &error) {
    tell("mote: note: running without a window, since {}\n", error.what());
    return nullptr;
  }
}

LiveView::LiveView(const Options &options, const runtime::Program &program)
    : program(program), filmOptions(options.recorder.film), view(windowView(options.view)),
      window("Mote: " + std::filesystem::path(options.compile.path).stem().string(), view.width, view.height),
      fields{""} {
  std::ranges::copy(io::colorFields(program.description(), filmOptions), std::back_inserter(fields));
  chosenField = std::ranges::find(fields, filmOptions.colorField) - fields.begin();
}

void LiveView::afterFrame(int64_t frame) {
  wantsShot = wantsShot || sinceShot.seconds() > kSparingness * secondsToShow;
  bool isShown = false;
  do {
    if (wantsShot || (paused && !isShown)) {
      takeShot(frame);
      isShown = true;
    }
    handleEvents(paused ? 50
                        : int(std::ceil(1000 * std::max(1 / kFramesPerSecond - sinceFrame.seconds(), 0.0))));
  } while ((paused || sinceFrame.seconds() < 1 / kFramesPerSecond) && !closed && !isStopRequested());
  sinceFrame = runtime::Stopwatch();
}

/// The box and the colour scale only grow, so that the picture does not jitter.
void LiveView::takeShot(int64_t frame) {
  sinceShot = runtime::Stopwatch();
  const bool isSameField = std::exchange(filmOptions.colorField, fields[chosenField]) == fields[chosenField];
  io::Film next = io::takeShot(program, filmOptions, fmt::format("frame {}", frame));
  io::Framing wider(next);
  if (framing && film->dimensions() == next.dimensions() && film->layerNames() == next.layerNames()) {
    const bool hadDots = std::ranges::any_of(framing->layers, &io::Framing::OfLayer::hasDots);
    for (size_t axis = 0; axis < 3 && hadDots; ++axis)
      wider.box[axis] = wider.box[axis].with(framing->box[axis]);
    if (isSameField && framing->values && wider.values)
      widen(wider.values, *framing->values);
  }
  film = std::move(next);
  framing = std::move(wider);
  wantsShot = false;
  redraw();
  secondsToShow = sinceShot.seconds();
}

void LiveView::handleEvents(int milliseconds) {
  while (const std::optional<Window::Event> event =
             closed ? std::nullopt : window.nextEvent(std::exchange(milliseconds, 0)))
    handle(*event);
  if (wantsRedraw && !closed)
    redraw();
}

void LiveView::handle(const Window::Event &event) {
  using enum Window::Event::Kind;
  wantsRedraw = true;
  switch (event.kind) {
  case Expose:
    break;
  case Close:
    closed = true;
    break;
  case Resize:
    view.width = std::clamp(event.x, io::View::kLeastPixels, io::View::kMostPixels);
    view.height = std::clamp(event.y, io::View::kLeastPixels, io::View::kMostPixels);
    break;
  case Key:
    closed = event.code == 'q' || event.code == Window::kEscape;
    if (event.code == ' ' || event.code == Window::kTab)
      choose(event.code == ' ' ? 0 : 1 + (chosenField + 1) % fields.size());
    break;
  case Scroll:
    view.zoom = std::clamp(view.zoom * std::pow(1.15, event.code), 0.1, 30.0);
    break;
  case Drag:
    view.azimuth -= kDegreesPerPixel * (event.x - pointer[0]);
    view.elevation = std::clamp(view.elevation + kDegreesPerPixel * (event.y - pointer[1]), -90.0, 90.0);
    pointer = {event.x, event.y};
    break;
  case Press:
    pointer = {event.x, event.y};
    for (size_t number = 0; const auto &[text, left, top] : buttons()) {
      if (event.x >= left && event.x < left + io::Canvas::widthOf(text) + kGap && event.y >= top &&
          event.y < top + kBarRow)
        choose(number);
      ++number;
    }
    break;
  }
}

void LiveView::choose(size_t button) {
  if (button == 0) {
    paused = !paused;
    return;
  }
  chosenField = button - 1;
  view.values.reset();
  wantsShot = true;
}

std::vector<LiveView::Button> LiveView::buttons() const {
  std::vector<Button> row{{paused ? "go on" : "pause", 0, 0}};
  for (const std::string &field : fields) {
    const Button &last = row.back();
    Button next{field.empty() ? "default" : field, last.left + io::Canvas::widthOf(last.text) + kGap,
                last.top};
    if (next.left + io::Canvas::widthOf(next.text) + kGap > view.width)
      next = {next.text, 0, last.top + kBarRow};
    row.push_back(std::move(next));
  }
  return row;
}

void LiveView::redraw() {
  const std::vector<Button> bar = buttons();
  io::Canvas canvas(view.width, view.height, io::kBackdrop);
  io::View below = view;
  below.height = std::max(view.height - bar.back().top - kBarRow, io::View::kLeastPixels);
  if (film) {
    const io::Image picture = io::Painter(*film, below, *framing).paint(film->shots().front());
    std::ranges::copy_backward(picture.pixels, canvas.image.pixels.end());
  }
  for (size_t number = 0; const auto &[text, left, top] : bar) {
    if (number == 0 ? paused : number == chosenField + 1)
      canvas.fillRectangle({float(left), float(top)},
                           {float(left + io::Canvas::widthOf(text) + kGap), float(top + kBarRow)}, io::kEdge);
    canvas.drawText(left + kGap / 2, top + (kBarRow - io::Canvas::kLetterSize) / 2, text, io::kText);
    ++number;
  }
  window.show(canvas.image);
  wantsRedraw = false;
}

} // namespace mote::tool
