#include "runtime/output/Selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

namespace mote::io {
namespace {

constexpr const char *kWhyNothing =
    "no set has a position `x`, and no grid is 1-D or 2-D; a 3-D grid needs a slice";

/// What could colour a subject's picture.
std::set<std::string> colorFields(const abi::OwnerView &owner, const FilmOptions &options) {
  std::set<std::string> names;
  if (const size_t rank = rankOf(owner); options.slice ? rank != 3 : rank == 0 || (owner.grid && rank > 2))
    return names;
  if (!owner.grid)
    names.insert("id");
  for (const abi::Field &field : owner.record->fields)
    if (!field.hidden)
      names.insert(field.name);
  return names;
}

/// A dense grid's field `distance`, or without one those that `load_distance` fills.
std::vector<std::string> findObstacles(const Subject &subject, const abi::Description &description) {
  std::vector<std::string> names;
  if (!subject.grid || subject.grid->isSparse() || rankOf(subject) < 2 || rankOf(subject) > 3)
    return names;
  for (const abi::Field &field : subject.record->fields) {
    if (field.name == "distance" && field.shape.empty() && abi::isFloat(field.type))
      return {field.name};
    if (std::ranges::any_of(description.events, [&](const abi::Event &event) {
          return event.kind == abi::Event::Kind::LoadDistance && event.owner == subject.id &&
                 event.target == field.firstColumn;
        }))
      names.push_back(field.name);
  }
  return names;
}

/// Marks every set that has a position, unless only a grid has the colour field or there is no such set. The
/// obstacles are those with as many axes.
void markDrawn(std::vector<Subject> &subjects, const abi::Description &description,
               const FilmOptions &options) {
  Subject *best = nullptr;
  const auto preference = [](const Subject &subject) {
    return std::pair(subject.obstacles.empty(), subject.grid ? rankOf(subject) : 4);
  };
  for (Subject &subject : subjects) {
    subject.obstacles = findObstacles(subject, description);
    const std::set<std::string> fields = colorFields(subject, options);
    const bool fits = options.colorField.empty() ? !fields.empty() : fields.contains(options.colorField);
    if (fits && (!best || preference(subject) > preference(*best)))
      best = &subject;
  }
  if (options.slice && colorFields(description, options).empty())
    throw std::runtime_error("there is nothing to slice: no set has a position in 3-D, and no grid is 3-D");
  if (!best && !options.colorField.empty()) {
    const std::set<std::string> known = colorFields(description, options);
    throw std::runtime_error(known.empty()
                                 ? fmt::format("there is nothing to colour: {}", kWhyNothing)
                                 : fmt::format("there is no field `{}` to colour by; choose from {}",
                                               options.colorField, fmt::join(known, ", ")));
  }
  size_t rank = best ? 0 : 3;
  for (Subject &subject : subjects) {
    subject.drawn =
        best && (best->grid ? &subject == best : !subject.grid && !colorFields(subject, options).empty());
    rank = std::max(rank, subject.drawn ? rankOf(subject) : 0);
  }
  if (options.upAxis == 2 && rank < 3)
    throw std::runtime_error("the picture is flat, so it has no z axis to point up");
  for (Subject &subject : subjects) {
    // A picture of the distances themselves should not cover them.
    const bool showsDistances =
        subject.drawn &&
        std::ranges::count(subject.obstacles, options.colorField.empty() ? subject.record->fields.front().name
                                                                         : options.colorField) > 0;
    if (rankOf(subject) != rank || showsDistances)
      subject.obstacles.clear();
  }
}

/// A grid often shares a name such as `v` with a set, so that alone does not ask for it.
std::vector<std::string> namesOf(const Subject &subject, const abi::Field &field,
                                 const RecorderOptions &options) {
  if (field.hidden)
    return {};
  const std::string qualified = subject.name + "." + field.name;
  return subject.grid && !options.grids ? std::vector{qualified} : std::vector{qualified, field.name};
}

void checkFieldNames(const std::vector<Subject> &subjects, const RecorderOptions &options) {
  std::set<std::string> known{"id"}, shown;
  for (const Subject &subject : subjects)
    for (const abi::Field &field : subject.record->fields)
      if (const std::vector<std::string> names = namesOf(subject, field, options); !names.empty()) {
        known.insert(names.begin(), names.end());
        shown.insert(names.back());
      }
  for (const std::string &name : options.fields)
    if (!known.contains(name))
      throw std::runtime_error(
          fmt::format("there is no field `{}` to write; choose from {}", name, fmt::join(shown, ", ")));
}

} // namespace

size_t rankOf(const abi::OwnerView &owner) {
  if (owner.grid)
    return owner.grid->origin.size();
  const abi::Field *position = findPosition(*owner.record);
  return position ? entryCount(*position) : 0;
}

bool isWritten(const Subject &subject, const abi::Field &field, const RecorderOptions &options) {
  if (options.fields.empty())
    return !field.hidden && (!subject.grid || options.grids);
  const std::vector<std::string> names = namesOf(subject, field, options);
  return (!subject.grid && isPosition(*subject.record, field)) ||
         std::ranges::find_first_of(names, options.fields) != names.end();
}

std::vector<Subject> chooseSubjects(const abi::Description &description, const RecorderOptions &options) {
  std::vector<Subject> subjects;
  for (const abi::OwnerView &owner : description.owners())
    if (owner.id != abi::OwnerId())
      subjects.push_back({owner});
  checkFieldNames(subjects, options);
  for (Subject &subject : subjects)
    subject.written = (!subject.grid && options.fields.empty()) ||
                      std::ranges::any_of(subject.record->fields, [&](const abi::Field &field) {
                        return isWritten(subject, field, options);
                      });
  markDrawn(subjects, description, options.film);
  std::erase_if(subjects, [](const Subject &subject) { return !subject.written && !subject.isInPicture(); });
  return subjects;
}

std::vector<Subject> chooseDrawn(const abi::Description &description, const FilmOptions &options) {
  std::vector<Subject> subjects = chooseSubjects(description, {.film = options});
  std::erase_if(subjects, [](const Subject &subject) { return !subject.isInPicture(); });
  if (subjects.empty())
    throw std::runtime_error(fmt::format("there is nothing to draw: {}", kWhyNothing));
  return subjects;
}

std::set<std::string> colorFields(const abi::Description &description, const FilmOptions &options) {
  std::set<std::string> names;
  for (const abi::OwnerView &owner : description.owners())
    if (owner.id != abi::OwnerId())
      names.merge(colorFields(owner, options));
  return names;
}

int parseAxis(std::string_view text) {
  if (text != "x" && text != "y" && text != "z")
    throw std::invalid_argument(fmt::format("`{}` is not x, y or z", text));
  return text[0] - 'x';
}

Slice parseSlice(std::string_view text) {
  Slice slice{.at = NAN};
  if (text.size() < 3 || text[1] != '=' ||
      std::from_chars(&text[2], text.end(), slice.at).ptr != text.end() || !std::isfinite(slice.at))
    throw std::invalid_argument(fmt::format("`{}` is not a plane such as z=0.5", text));
  slice.axis = parseAxis(text.substr(0, 1));
  return slice;
}

} // namespace mote::io
