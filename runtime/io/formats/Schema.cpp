#include "runtime/io/formats/Schema.h"

#include "runtime/io/formats/Numbers.h"
#include "runtime/io/formats/Text.h"

#include <fmt/format.h>

#include <algorithm>

namespace mote::io {
namespace {

using Subscripts = std::vector<std::string>;

constexpr std::string_view kAxes = "xyz", kCellAxes = "ijk", kSeparators = "_:.,[]() ";
constexpr std::array<std::string_view, 8> kPositionAliases = {
    "points", "point", "positions", "position", "pos", "coordinates", "coords", "xyz"};
constexpr size_t kMaxNameBytes = 1024;

bool isDigit(char c) { return c >= '0' && c <= '9'; }

/// Reads what follows a field's name in a column's name.
std::optional<Subscripts> parseSubscripts(std::string_view suffix) {
  Subscripts subscripts;
  bool inNumber = false;
  for (const char c : lowercase(suffix)) {
    if (isDigit(c) && inNumber)
      subscripts.back() += c;
    else if (isDigit(c) || kAxes.find(c) != kAxes.npos)
      subscripts.emplace_back(1, c);
    else if (kSeparators.find(c) == kSeparators.npos)
      return std::nullopt;
    inNumber = isDigit(c);
  }
  return subscripts.empty() && !suffix.empty() ? std::nullopt : std::optional(subscripts);
}

std::string withPlainSpaces(std::string_view name) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  std::string plain(name);
  for (size_t at = 0; (at = plain.find(kNoBreakSpace, at)) != plain.npos;)
    plain.replace(at, kNoBreakSpace.size(), " ");
  return plain;
}

/// `v_0 (m/s)` names `v_0`, but VTK's `v (Magnitude)` does not name `v`.
std::string_view withoutUnit(std::string_view name) {
  const size_t open = name.find_last_of("([");
  const bool hasUnit = open != name.npos && (name.ends_with(')') || name.ends_with(']')) &&
                       !lowercase(name).ends_with("(magnitude)");
  return hasUnit && !parseSubscripts(name.substr(open)) ? trim(name.substr(0, open)) : name;
}

/// As a name in snake case: `Rest Density` and `rest-density` are `rest_density`.
std::string folded(std::string_view name) {
  std::string result = lowercase(name);
  std::ranges::replace_if(result, [](char c) { return c == ' ' || c == '-'; }, '_');
  return result;
}

/// The entries that a file may have for a target. Tools that know only three dimensions pad with zeros.
int64_t paddedEntries(const abi::Field &target, bool isPlace) {
  const int64_t entries = entryCount(target);
  return isPlace || (target.shape.size() == 1 && entries == 2) ? std::max<int64_t>(entries, 3) : entries;
}

/// How the columns of one target number its entries, which only all of them together show.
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
  return fmt::format("{}[{}]", target.name, fmt::join(unflatten(entry, target.shape), ", "));
}

std::string describeShape(std::span<const int64_t> shape) {
  return shape.empty() ? "one value" : fmt::format("{} values", fmt::join(shape, " by "));
}

} // namespace

std::vector<int64_t> unflatten(int64_t position, std::span<const int64_t> shape) {
  std::vector<int64_t> index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    index[axis] = position % shape[axis];
  return index;
}

Schema::Schema(const Source &source) : source(source) {
  if (source.grid)
    targets.push_back({"index", abi::Scalar::I32, {std::ssize(source.grid->origin)}});
  else
    targets.push_back({"id", abi::Scalar::I32});
  for (const abi::Field &field : source.record->fields) {
    if (field.hidden || entryCount(field) == 0)
      continue;
    if (!source.grid && isPosition(field))
      position = targets.size();
    targets.push_back(field);
  }
}

std::optional<Schema::Match> Schema::matchTarget(std::string_view name, size_t target) const {
  const abi::Field &field = targets[target];
  const std::string lower = folded(name);
  if (lower.starts_with(lowercase(field.name))) {
    const bool sameCase = name.starts_with(field.name);
    const auto subscripts = parseSubscripts(std::string_view(lower).substr(field.name.size()));
    if (subscripts && subscripts->empty())
      return Match{target, sameCase ? Spelling::Whole : Spelling::WholeInOtherCase};
    if (subscripts && !field.shape.empty() && subscripts->size() <= field.shape.size())
      return Match{target, sameCase ? Spelling::Entry : Spelling::EntryInOtherCase, *subscripts};
  }
  if (target == position) {
    if (lower == "y" || lower == "z")
      return Match{target, lower == name ? Spelling::Entry : Spelling::EntryInOtherCase, {lower}};
    for (const std::string_view alias : kPositionAliases)
      if (lower.starts_with(alias))
        if (const auto subscripts = parseSubscripts(std::string_view(lower).substr(alias.size())))
          return Match{target, Spelling::Alias, *subscripts};
  }
  if (target == kKey && source.grid && lower.size() == 1 && kCellAxes.find(lower) != kCellAxes.npos)
    return Match{target, Spelling::Alias, {std::string(1, kAxes[kCellAxes.find(lower)])}};
  return std::nullopt;
}

std::optional<Schema::Match> Schema::match(std::string_view name) const {
  if (name.size() > kMaxNameBytes)
    return std::nullopt;
  const std::string spaced = withPlainSpaces(name);
  name = withoutUnit(trim(spaced));
  std::optional<Match> best;
  for (size_t target = 0; target < targets.size(); ++target) {
    std::optional<Match> found = matchTarget(name, target);
    if (found && (!best || found->spelling < best->spelling))
      best = std::move(found);
    else if (found && found->spelling == best->spelling)
      best->rival = target;
  }
  return best;
}

std::vector<Binding> Schema::bindTarget(size_t target, std::span<const Claim> claims,
                                        std::span<const Column> columns) const {
  const abi::Field &field = targets[target];
  const int64_t limit = paddedEntries(field, target == position || (target == kKey && source.grid));
  Numbering numbering(field, limit);
  for (const Claim &claim : claims)
    numbering.observe(claim.match.subscripts);

  std::vector<Binding> bindings;
  std::vector<const Column *> owners(limit);
  const auto add = [&](const Claim &claim, int64_t part, int64_t entry) {
    const Column &column = columns[claim.column];
    if (owners[entry])
      refuse("{} and {} both give `{}`; remove or rename one", excerpt(owners[entry]->name),
             excerpt(column.name), entryName(field, entry));
    owners[entry] = &column;
    bindings.push_back({claim.column, part, target, entry});
  };
  for (const Claim &claim : claims) {
    const Column &column = columns[claim.column];
    const bool isSingle = std::ranges::all_of(column.shape, [](int64_t side) { return side == 1; });
    if (claim.match.rival)
      refuse("{} could be `{}` or `{}`; spell it as the program does", excerpt(column.name), field.name,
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
    } else if (isSingle && target == position && claim.match.spelling != Spelling::Alias) {
      add(claim, 0, 0);
    } else {
      refuse("{} has {} for each {}, but `{}` has {}", excerpt(column.name), describeShape(column.shape),
             source.grid ? "cell" : "particle", field.name, describeShape(field.shape));
    }
  }
  for (int64_t entry = 0; entry < entryCount(field); ++entry)
    if (!owners[entry])
      refuse("{} gives a part of `{}`, but nothing gives `{}`", excerpt(columns[claims[0].column].name),
             field.name, entryName(field, entry));
  return bindings;
}

std::vector<Binding> Schema::bind(std::span<const Column> columns) const {
  if (columns.size() > kMaxColumns)
    refuse("there are {} columns, and the limit is {}", columns.size(), kMaxColumns);
  std::vector<std::vector<Claim>> claims(targets.size());
  for (size_t column = 0; column < columns.size(); ++column)
    if (const auto found = match(columns[column].name))
      claims[found->target].push_back({column, *found});

  std::vector<Binding> bindings;
  for (size_t target = 0; target < targets.size(); ++target) {
    // Beside all of `x`, a file's `X` or `Points` is something else.
    const auto isExact = [](const Claim &claim) { return claim.match.spelling <= Spelling::Entry; };
    const auto isArray = [&](const Claim &claim) {
      return isExact(claim) && !columns[claim.column].shape.empty();
    };
    if (std::ranges::count_if(claims[target], isExact) >= entryCount(targets[target]) ||
        std::ranges::any_of(claims[target], isArray))
      std::erase_if(claims[target], [&](const Claim &claim) {
        return !isExact(claim) && !(target == position && lowercase(columns[claim.column].name) == "z" &&
                                    entryCount(targets[target]) < 3);
      });
    if (!claims[target].empty())
      std::ranges::copy(bindTarget(target, claims[target], columns), std::back_inserter(bindings));
  }
  if (bindings.empty() || (targets.size() > 1 && bindings.back().target == kKey)) {
    std::vector<std::string> names;
    std::ranges::transform(columns, std::back_inserter(names), &Column::name);
    refuse("no name matches a field: the file has {}, and `{}` has {}", listOf(names), source.name,
           listOf(fieldNames()));
  }
  std::ranges::sort(bindings, {},
                    [](const Binding &binding) { return std::pair(binding.column, binding.part); });
  return bindings;
}

const abi::Field &Schema::defaultField() const {
  if (!position && targets.size() != 2)
    refuse("the values have no names, so they could be any of {}", listOf(fieldNames()));
  return targets[position.value_or(1)];
}

std::vector<std::string> Schema::fieldNames() const {
  std::vector<std::string> names;
  for (const abi::Field &field : std::span(targets).subspan(kKey + 1))
    names.push_back(field.name);
  return names;
}

} // namespace mote::io
