#include "runtime/output/Selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace mote::io {
namespace {

bool canDraw(const Subject &subject) {
  if (subject.grid)
    return subject.grid->origin.size() <= 2 &&
           std::ranges::any_of(subject.record->fields, [](const abi::Field &field) { return !field.hidden; });
  return std::ranges::any_of(subject.record->fields, abi::isPosition);
}

/// What could colour a subject's picture.
std::set<std::string> colorFields(const Subject &subject) {
  std::set<std::string> names;
  if (!canDraw(subject))
    return names;
  if (!subject.grid)
    names.insert("id");
  for (const abi::Field &field : subject.record->fields)
    if (!field.hidden)
      names.insert(field.name);
  return names;
}

/// Marks every set that has a position, unless only a grid has the colour field or there is no such set.
void chooseDrawn(std::vector<Subject> &subjects, const std::string &colorField) {
  Subject *best = nullptr;
  std::set<std::string> known;
  const auto preference = [](const Subject &subject) {
    return subject.grid ? subject.grid->origin.size() : 3;
  };
  for (Subject &subject : subjects) {
    std::set<std::string> fields = colorFields(subject);
    const bool fits = colorField.empty() ? !fields.empty() : fields.contains(colorField);
    if (fits && (!best || preference(subject) > preference(*best)))
      best = &subject;
    known.merge(fields);
  }
  if (!best && !colorField.empty())
    throw std::runtime_error(
        known.empty() ? "there is nothing to colour: no set has a position `x`, and no grid is 1-D or 2-D"
                      : fmt::format("there is no field `{}` to colour by; choose from {}", colorField,
                                    fmt::join(known, ", ")));
  for (Subject &subject : subjects)
    subject.drawn = best && (best->grid ? &subject == best : !subject.grid && canDraw(subject));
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

bool isWritten(const Subject &subject, const abi::Field &field, const RecorderOptions &options) {
  if (options.fields.empty())
    return !field.hidden && (!subject.grid || options.grids);
  const std::vector<std::string> names = namesOf(subject, field, options);
  return (!subject.grid && isPosition(field)) ||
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
  chooseDrawn(subjects, options.colorField);
  std::erase_if(subjects, [](const Subject &subject) { return !subject.written && !subject.drawn; });
  return subjects;
}

} // namespace mote::io
