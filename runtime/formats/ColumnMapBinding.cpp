// Which entry each of a target's columns holds, which only all of them together show.
#include "runtime/formats/ColumnMap.h"
#include "runtime/formats/Numbers.h"
#include "runtime/formats/Text.h"

#include <fmt/format.h>

#include <algorithm>

namespace mote::io {
namespace {

/// The entries that a file may have for a target. Tools that know only three dimensions pad with zeros.
int64_t paddedEntries(const abi::Field &target, bool isPlace) {
  const int64_t entries = entryCount(target);
  return isPlace || (target.shape.size() == 1 && entries == 2) ? std::max<int64_t>(entries, 3) : entries;
}

/// How the columns of one target number its entries.
class Numbering {
public:
  Numbering(const abi::Field &target, int64_t limit) : shape(target.shape), limit(limit) {}

  void observe(const Subscripts &subscripts) {
    if (subscripts.empty())
      return;
    digitPerAxis &= shape.size() > 1 && subscripts.size() == 1 && subscripts[0].size() == shape.size();
    for (const std::string &subscript : subscripts) {
      hasZero |= parseCount(subscript) == 0;
      hasZeroDigit |= subscript.find('0') != subscript.npos;
    }
  }

  std::optional<int64_t> entryOf(const Subscripts &subscripts) const {
    Subscripts digits;
    if (digitPerAxis)
      for (const char digit : subscripts[0])
        digits.emplace_back(1, digit);
    const Subscripts &parts = digitPerAxis ? digits : subscripts;
    if (parts.size() != 1 && parts.size() != shape.size())
      return std::nullopt;
    const int64_t first = (digitPerAxis ? hasZeroDigit : hasZero) ? 0 : 1;
    int64_t entry = 0;
    for (size_t axis = 0; axis < parts.size(); ++axis) {
      const int64_t side = parts.size() == 1 ? limit : shape[axis];
      const int64_t index = isDigit(parts[axis][0]) ? parseCount(parts[axis]).value_or(-1) - first
                                                    : static_cast<int64_t>(kAxes.find(parts[axis][0]));
      if (index < 0 || index >= side)
        return std::nullopt;
      entry = entry * side + index;
    }
    return entry;
  }

private:
  std::span<const int64_t> shape;
  int64_t limit;
  bool digitPerAxis = true; ///< As in `F01`.
  bool hasZero = false, hasZeroDigit = false;
};

/// How many values a column has for each element, if they can be all of a target's.
std::optional<int64_t> wholeWidth(const Column &column, const abi::Field &target, int64_t limit) {
  const int64_t entries = entryCount(target);
  if (column.shape == target.shape)
    return entries;
  const int64_t width = column.shape.empty() ? 1 : column.shape[0];
  const bool fits = column.shape.size() <= 1 && width >= entries && width <= limit;
  return fits ? std::optional(width) : std::nullopt;
}

std::string entryName(const abi::Field &target, int64_t entry) {
  if (target.shape.empty() || entry >= entryCount(target))
    return entry == 0 ? target.name : fmt::format("{}[{}]", target.name, entry);
  return abi::nameEntry(target.name, target.shape, entry);
}

std::string describeShape(std::span<const int64_t> shape) {
  return shape.empty() ? "one value" : fmt::format("{} values", fmt::join(shape, " by "));
}

std::string unitOf(const Column &column) {
  const Name name(column.name);
  std::string unit = column.unit.empty() ? name.withUnit.substr(name.bare.size()) : column.unit;
  std::erase_if(unit, [](char c) { return std::string_view(" []()-").find(c) != std::string_view::npos; });
  return unit;
}

} // namespace

std::vector<Binding> ColumnMap::bindTarget(size_t target, std::span<const Claim> claims,
                                           std::span<const Column> columns) const {
  abi::Field field = targets[target];
  // ParaView has a 2 by 2 matrix as a tensor of 3 by 3.
  const bool isPaddedMatrix = field.shape == std::vector<int64_t>{2, 2} && claims.size() == 9;
  if (isPaddedMatrix)
    field.shape = {3, 3};
  const int64_t limit = paddedEntries(field, target == place || (target == kKey && owner.grid));
  Numbering numbering(field, limit);
  for (const Claim &claim : claims)
    numbering.observe(claim.match.subscripts);

  std::vector<Binding> bindings;
  std::vector<const Column *> owners(limit);
  const auto add = [&](const Claim &claim, int64_t part, int64_t entry) {
    const Column &column = columns[claim.column];
    if (owners[entry])
      refuse("{} and {} both give `{}`; list one in the `load`'s `ignore`", excerpt(owners[entry]->name),
             excerpt(column.name), entryName(field, entry));
    owners[entry] = &column;
    static constexpr std::array kUnpadded{0, 1, 4, 2, 3, 5, 6, 7, 8};
    bindings.push_back({claim.column, part, target, isPaddedMatrix ? kUnpadded[entry] : entry});
  };
  for (const Claim &claim : claims) {
    const Column &column = columns[claim.column];
    const bool isSingle = column.width() == 1;
    if (const std::string unit = unitOf(column), firstUnit = unitOf(columns[claims[0].column]);
        target == place && !unit.empty() && !firstUnit.empty() && unit != firstUnit &&
        givenNames[target].empty())
      refuse("{} is in {} but {} is in {}, and units are not converted; to take them as they are, list the "
             "columns of `{}` in the `load`",
             excerpt(columns[claims[0].column].name), excerpt(firstUnit), excerpt(column.name), excerpt(unit),
             field.name);
    if (claim.match.rival)
      refuse("{} could be `{}` or `{}`; give it to just one in the `load`", excerpt(column.name), field.name,
             targets[*claim.match.rival].name);
    if (!claim.match.subscripts.empty()) {
      const auto entry = numbering.entryOf(claim.match.subscripts);
      if (!isSingle)
        refuse("{} names one entry of `{}`, but has {}", excerpt(column.name), field.name,
               describeShape(column.shape));
      if (!entry)
        refuse("{} is no entry of `{}`, which has {}", excerpt(column.name), field.name,
               describeShape(field.shape));
      add(claim, 0, *entry);
    } else if (const auto width = wholeWidth(column, field, limit)) {
      for (int64_t part = 0; part < *width; ++part)
        add(claim, part, part);
    } else if (isSingle && target == position && givenNames[target].empty() &&
               claim.match.spelling != Spelling::Alias) {
      add(claim, 0, 0);
    } else {
      refuse("{} has {} for each {}, but `{}` has {}", excerpt(column.name), describeShape(column.shape),
             owner.grid ? "cell" : "particle", field.name, describeShape(field.shape));
    }
  }
  for (int64_t entry = 0; entry < entryCount(field); ++entry)
    if (!owners[entry])
      refuse("{} gives a part of `{}`, but nothing gives `{}`; if it is something else, list it in the "
             "`load`'s `ignore`",
             excerpt(columns[claims[0].column].name), field.name, entryName(field, entry));
  return bindings;
}

void ColumnMap::dropWeakerClaims(size_t target, std::vector<Claim> &claims,
                                 std::span<const Column> columns) const {
  const int64_t entries = entryCount(targets[target]);
  const auto isArray = [&](const Claim &claim) { return !columns[claim.column].shape.empty(); };
  // Beside all of `x`, a file's `X` or `Points` is something else, but its `Z` must still be zero.
  for (const Spelling weakest : {Spelling::Entry, Spelling::EntryInOtherCase}) {
    const auto isSure = [&](const Claim &claim) { return claim.match.spelling <= weakest; };
    if (std::ranges::count_if(claims, isSure) >= entries ||
        std::ranges::any_of(claims, [&](const Claim &claim) { return isSure(claim) && isArray(claim); }))
      std::erase_if(claims, [&](const Claim &claim) {
        return !isSure(claim) &&
               !(target == place && entries < 3 && Name(columns[claim.column].name).folded == "z");
      });
  }
  // Beside `Velocity:0` and the rest, `Velocity` is a magnitude and `V` a volume.
  const auto isLoneValue = [&](const Claim &claim) {
    return claim.match.spelling > Spelling::Entry && claim.match.subscripts.empty() && !isArray(claim);
  };
  if (entries > 1 && target != place && !std::ranges::all_of(claims, isLoneValue))
    std::erase_if(claims, isLoneValue);
}

std::vector<Binding> ColumnMap::bind(std::span<const Column> columns) const {
  if (columns.size() > kMaxColumns)
    refuse("there are {} columns, and the limit is {}", columns.size(), kMaxColumns);
  const std::vector<Column> spelledOut = spellOut(columns);
  std::vector<std::vector<Claim>> claims(targets.size());
  for (size_t column = 0; column < columns.size(); ++column)
    if (const auto found = match(spelledOut[column]))
      claims[found->target].push_back({column, *found});

  std::vector<std::string> names;
  std::ranges::transform(columns, std::back_inserter(names), &Column::name);
  std::vector<Binding> bindings;
  for (size_t target = 0; target < targets.size(); ++target) {
    dropWeakerClaims(target, claims[target], columns);
    if (!claims[target].empty())
      std::ranges::copy(bindTarget(target, claims[target], columns), std::back_inserter(bindings));
    else if (!givenNames[target].empty())
      refuse("`{}` is to come from {}, but the file has {}", targets[target].name, listOf(givenNames[target]),
             listOf(names));
  }
  if (bindings.empty() || (targets.size() > 1 && bindings.back().target == kKey))
    refuse("no name matches a field: the file has {}, and `{}` has {}; name a field's columns in the `load`, "
           "as in `{} = \"...\"`",
           listOf(names), owner.name, listOf(fieldNames()),
           place || targets.size() == 1 ? targets[place.value_or(kKey)].name : fieldNames().back());
  std::ranges::sort(bindings, {},
                    [](const Binding &binding) { return std::pair(binding.column, binding.part); });
  return bindings;
}

} // namespace mote::io
