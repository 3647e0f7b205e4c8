#include "runtime/io/Recorder.h"

#include "runtime/io/Image.h"
#include "runtime/io/OutputFolder.h"
#include "runtime/io/Painter.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace mote::io {
namespace {

bool canDraw(const Source &source) {
  if (source.grid)
    return source.grid->origin.size() <= 2 &&
           std::ranges::any_of(source.record->fields, [](const abi::Field &field) { return !field.hidden; });
  return std::ranges::any_of(source.record->fields, isPosition);
}

/// What could colour a source's picture.
std::set<std::string> colorFields(const Source &source) {
  std::set<std::string> names;
  if (!canDraw(source))
    return names;
  if (!source.grid)
    names.insert("id");
  for (const abi::Field &field : source.record->fields)
    if (!field.hidden)
      names.insert(field.name);
  return names;
}

/// Marks every set that has a position, unless only a grid has the colour field or there is no such set.
void chooseDrawn(std::vector<Source> &sources, const std::string &colorField) {
  Source *best = nullptr;
  std::set<std::string> known;
  const auto preference = [](const Source &source) { return source.grid ? source.grid->origin.size() : 3; };
  for (Source &source : sources) {
    std::set<std::string> fields = colorFields(source);
    const bool fits = colorField.empty() ? !fields.empty() : fields.contains(colorField);
    if (fits && (!best || preference(source) > preference(*best)))
      best = &source;
    known.merge(fields);
  }
  if (!best && !colorField.empty())
    throw std::runtime_error(
        known.empty() ? "--color has nothing to colour: no set has a position `x`, and no grid is 1-D or 2-D"
                      : fmt::format("there is no field `{}` to colour by; choose from {}", colorField,
                                    fmt::join(known, ", ")));
  for (Source &source : sources)
    source.drawn = best && (best->grid ? &source == best : !source.grid && canDraw(source));
}

std::vector<Source> chooseSources(const abi::Description &description, const RecorderOptions &options) {
  std::vector<Source> sources;
  sources.reserve(description.sets.size() + description.grids.size());
  for (int index = 0; const abi::Set &set : description.sets)
    sources.push_back({.name = set.name, .index = index++, .record = &set.record, .written = true});
  for (int index = 0; const abi::Grid &grid : description.grids)
    sources.push_back({.name = grid.name,
                       .index = index++,
                       .record = &grid.record,
                       .grid = &grid,
                       .written = options.grids});
  chooseDrawn(sources, options.colorField);
  std::erase_if(sources, [](const Source &source) { return !source.written && !source.drawn; });
  return sources;
}

std::optional<double> timeOf(const runtime::Snapshot &globals) {
  const runtime::FieldData *time = findField(globals, "time");
  return time && time->field.shape.empty() ? std::optional(entryAt(*time, 0)) : std::nullopt;
}

} // namespace

Recorder::Recorder(const abi::Description &description, const RecorderOptions &options)
    : chosen(chooseSources(description, options)), film(chosen, options.colorField) {}

void Recorder::add(Frame frame) {
  wait();
  writing = std::async(std::launch::async, [this, frame = std::move(frame)]() mutable {
    // The future would otherwise keep the snapshots until the next frame's have been taken.
    write(std::exchange(frame, {}));
  });
}

void Recorder::wait() {
  if (writing.valid())
    writing.get();
}

void Recorder::write(const Frame &frame) {
  const std::optional<double> time = timeOf(frame.globals);
  for (size_t index = 0; index < chosen.size(); ++index) {
    const Source &source = chosen[index];
    if (!source.written)
      continue;
    const std::filesystem::path path = framePath(source.name, frames, vtkExtension(source));
    writeAtomically(folder / path, [&](File &file) { writeVtk(file, source, frame.snapshots[index]); });
    Series &listing = series.try_emplace(source.name, folder / seriesPath(source.name)).first->second;
    listing.add(time.value_or(frames), path);
  }
  film.add(frame.snapshots, time ? fmt::format("t = {:.4g}", *time) : fmt::format("frame {}", frames));
  ++frames;
}

std::vector<Recorder::Result> Recorder::finish() {
  wait();
  std::vector<Result> results;
  for (const auto &[name, listing] : series)
    results.push_back({"ParaView", folder / seriesPath(name)});
  if (film.shots().empty())
    return results;

  const Painter painter(film);
  const auto paint = [&](size_t shot) { return painter.paint(film.shots()[shot]); };
  writeAtomically(folder / kAnimationName, [&](File &file) { writeGif(file, film.shots().size(), paint); });
  writeAtomically(folder / kLastPictureName,
                  [&](File &file) { writePng(file, paint(film.shots().size() - 1)); });
  results.push_back({"Animation", folder / kAnimationName});
  results.push_back({"Last frame", folder / kLastPictureName});
  return results;
}

} // namespace mote::io
