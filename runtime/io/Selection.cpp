#include "runtime/io/Selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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
        known.empty() ? "there is nothing to colour: no set has a position `x`, and no grid is 1-D or 2-D"
                      : fmt::format("there is no field `{}` to colour by; choose from {}", colorField,
                                    fmt::join(known, ", ")));
  for (Source &source : sources)
    source.drawn = best && (best->grid ? &source == best : !source.grid && canDraw(source));
}

/// A grid often shares a name such as `v` with a set, so that alone does not ask for it.
std::vector<std::string> namesOf(const Source &source, const abi::Field &field,
                                 const RecorderOptions &options) {
  if (field.hidden)
    return {};
  const std::string qualified = source.name + "." + field.name;
  return source.grid && !options.grids ? std::vector{qualified} : std::vector{qualified, field.name};
}

void checkFieldNames(const std::vector<Source> &sources, const RecorderOptions &options) {
  std::set<std::string> known{"id"}, shown;
  for (const Source &source : sources)
    for (const abi::Field &field : source.record->fields)
      if (const std::vector<std::string> names = namesOf(source, field, options); !names.empty()) {
        known.insert(names.begin(), names.end());
        shown.insert(names.back());
      }
  for (const std::string &name : options.fields)
    if (!known.contains(name))
      throw std::runtime_error(
          fmt::format("there is no field `{}` to write; choose from {}", name, fmt::join(shown, ", ")));
}

} // namespace

bool isWritten(const Source &source, const abi::Field &field, const RecorderOptions &options) {
  if (options.fields.empty())
    return !field.hidden && (!source.grid || options.grids);
  const std::vector<std::string> names = namesOf(source, field, options);
  return (!source.grid && isPosition(field)) ||
         std::ranges::find_first_of(names, options.fields) != names.end();
}

std::vector<Source> chooseSources(const abi::Description &description, const RecorderOptions &options) {
  std::vector<Source> sources;
  sources.reserve(description.sets.size() + description.grids.size());
  for (int set = 0; set < std::ssize(description.sets); ++set)
    sources.push_back(sourceOfSet(description, set));
  for (int grid = 0; grid < std::ssize(description.grids); ++grid)
    sources.push_back(sourceOfGrid(description, grid));
  checkFieldNames(sources, options);
  for (Source &source : sources)
    source.written = (!source.grid && options.fields.empty()) ||
                     std::ranges::any_of(source.record->fields, [&](const abi::Field &field) {
                       return isWritten(source, field, options);
                     });
  chooseDrawn(sources, options.colorField);
  std::erase_if(sources, [](const Source &source) { return !source.written && !source.drawn; });
  return sources;
}

} // namespace mote::io
