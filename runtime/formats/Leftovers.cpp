#include "runtime/formats/Leftovers.h"

#include "runtime/formats/Text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace mote::io {
namespace {

bool isVector(const abi::Field &field) { return field.shape.size() == 1 && field.shape[0] <= 3; }

/// As the value of an option of `load`.
std::string asList(std::span<const std::string> names) {
  constexpr size_t kListed = 24;
  std::string list;
  for (const std::string &name : names.first(std::min(names.size(), kListed)))
    list += fmt::format("{}{:?}", list.empty() ? "" : ", ", name);
  return fmt::format("[{}{}]", list, names.size() > kListed ? ", ..." : "");
}

/// The names that differ from the first only in a subscript, as `Speed:0` and `Speed:1` do.
size_t countSiblings(std::span<const std::string> names) {
  const auto stemOf = [](const Name &name) {
    return std::string(name.splits().empty() ? "" : name.splits().back().stem);
  };
  const std::string stem = stemOf(Name(names[0]));
  return std::ranges::count_if(names, [&](const std::string &name) { return stemOf(Name(name)) == stem; });
}

} // namespace

Leftovers::Leftovers(const ColumnMap &columnMap, std::span<const Column> columns,
                     std::span<const Binding> bindings)
    : columnMap(columnMap) {
  std::vector<bool> isUsed(columns.size()), isFilled(columnMap.targets.size());
  for (const Binding &binding : bindings)
    isUsed[binding.column] = isFilled[binding.target] = true;
  for (size_t target = ColumnMap::kKey + 1; target < isFilled.size(); ++target)
    if (!isFilled[target] && !isDerivative(columnMap.targets[target]))
      unfilled.push_back(&columnMap.targets[target]);
  const std::vector<Column> spelledOut = columnMap.spellOut(columns);
  for (size_t number = 0; number < columns.size() && !unfilled.empty(); ++number) {
    if (isUsed[number] || columnMap.ignores(columns[number]))
      continue;
    const auto sense = senseOfColumn(Name(spelledOut[number].name), columns[number].width() > 1);
    leftovers.push_back({number, columns[number], sense ? sense->meaning : nullptr});
  }
}

std::vector<const Leftovers::Leftover *> Leftovers::candidatesFor(const abi::Field &field) const {
  const auto entries = static_cast<double>(entryCount(field));
  std::map<const Meaning *, bool> hints;
  const auto suits = [&](const Leftover &leftover) {
    const double width = leftover.column.width();
    if (!leftover.meaning)
      return width == 1 || width == entries || (isVector(field) && width == 3);
    // A set can call its position anything, and has a use for one.
    if (leftover.meaning == &kPosition && !columnMap.owner.grid && !columnMap.place && isVector(field))
      return true;
    const auto [hint, isNew] = hints.try_emplace(leftover.meaning);
    return isNew ? hint->second = hintsAt(field, *leftover.meaning) : hint->second;
  };
  std::vector<const Leftover *> candidates;
  double values = 0;
  for (const Leftover &leftover : leftovers)
    if (!leftover.isRuledOut && suits(leftover)) {
      candidates.push_back(&leftover);
      values += leftover.column.width();
    }
  if (values < entries)
    candidates.clear();
  return candidates;
}

std::vector<size_t> Leftovers::doubtful() const {
  std::set<size_t> numbers;
  for (const abi::Field *field : unfilled)
    for (const Leftover *candidate : candidatesFor(*field))
      numbers.insert(candidate->number);
  return {numbers.begin(), numbers.end()};
}

void Leftovers::ruleOut(size_t column) {
  const auto found = std::ranges::lower_bound(leftovers, column, {}, &Leftover::number);
  if (found != leftovers.end() && found->number == column)
    found->isRuledOut = true;
}

void Leftovers::check() const {
  std::vector<std::string> fields, names;
  std::string example;
  bool exampleFits = false;
  for (const abi::Field *field : unfilled) {
    const std::vector<const Leftover *> candidates = candidatesFor(*field);
    if (candidates.empty())
      continue;
    fields.push_back(field->name);
    std::vector<std::string> its;
    for (const Leftover *candidate : candidates)
      its.push_back(candidate->column.name);
    const bool isWhole = entryCount(*field) == 1 || candidates[0]->column.width() > 1;
    const size_t needed = isWhole ? 1 : std::min<size_t>(entryCount(*field), its.size());
    // The example is for the first field that has as many entries as the first column has siblings.
    if (const bool fits = countSiblings(its) == needed; example.empty() || (fits && !exampleFits)) {
      example = fmt::format("{} = {}", field->name,
                            isWhole ? fmt::format("{:?}", its[0]) : asList(std::span(its).first(needed)));
      exampleFits = fits;
    }
  }
  for (const size_t number : doubtful())
    names.push_back(std::ranges::lower_bound(leftovers, number, {}, &Leftover::number)->column.name);
  if (!names.empty())
    refuse("{} could be meant for {}, which nothing else fills; add `{}` to the `load` if so, or else "
           "`ignore = {}`",
           listOf(names), listOf(fields), example, asList(names));
}

} // namespace mote::io
