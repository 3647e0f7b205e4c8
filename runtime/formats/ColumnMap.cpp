// Which target a column's name stands for. SchemaBinding.cpp has the rest.
#include "runtime/formats/ColumnMap.h"

#include "runtime/formats/Text.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace mote::io {
namespace {

constexpr std::string_view kCellAxes = "ijk";

void keepSurer(std::optional<ColumnMap::Match> &best, size_t target, const std::optional<Name::Fit> &fit) {
  if (fit && (!best || fit->spelling < best->spelling))
    best = {target, fit->spelling, fit->subscripts};
  else if (fit && fit->spelling == best->spelling && target != best->target)
    best->rival = target;
}

struct LetterGroup {
  std::string_view letters;
  size_t needed; ///< How many of the first letters a file must have.
  std::array<const char *, 3> names;
};
constexpr LetterGroup kLetterGroups[] = {{"uvw", 2, {"velocity_x", "velocity_y", "velocity_z"}},
                                         {"UVW", 2, {"velocity_x", "velocity_y", "velocity_z"}},
                                         {"rgb", 3, {"red", "green", "blue"}},
                                         {"RGB", 3, {"red", "green", "blue"}}};

} // namespace

double Column::width() const {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<double>());
}

ColumnMap::ColumnMap(const abi::OwnerView &owner, const abi::ColumnNames &options) : owner(owner) {
  if (owner.grid)
    targets.push_back({"index", abi::Scalar::I32, {std::ssize(owner.grid->origin)}});
  else
    targets.push_back({"id", owner.record->columns.empty() ? abi::Scalar::I32 : owner.record->idType()});
  for (const abi::Field &field : owner.record->fields) {
    if (field.hidden || entryCount(field) == 0)
      continue;
    if (!owner.grid && isPosition(*owner.record, field))
      position = targets.size();
    targets.push_back(field);
  }
  place = position ? position : targetFor(kPosition);

  givenNames.resize(targets.size());
  for (const auto &[option, names] : options) {
    const auto target = std::ranges::find(targets, option, &abi::Field::name);
    if (option == abi::kIgnoreOption)
      ignoredNames = names;
    else if (target == targets.end())
      refuse("`{}` has no field `{}`, only {}", owner.name, option, listOf(fieldNames()));
    else
      givenNames[target - targets.begin()] = names;
  }
}

std::optional<size_t> ColumnMap::targetFor(const Meaning &meaning) const {
  if (&meaning == &kIdentity || &meaning == &kPosition) {
    // A grid's cells have neither: the `x` in its PLY file is an index.
    if (owner.grid)
      return std::nullopt;
    if (&meaning == &kIdentity || position)
      return &meaning == &kIdentity ? kKey : position;
  }
  const abi::Field *holder = holderOf(meaning, std::span(targets).subspan(kKey + 1));
  return holder ? std::optional(holder - targets.data()) : std::nullopt;
}

std::optional<Name::Fit> ColumnMap::fitOwnName(const Name &name, size_t target) const {
  const abi::Field &field = targets[target];
  const std::string &lower = name.folded;
  if (const auto fit = name.spells(field.name, field.shape.size())) {
    // A force `fx` is no entry of a matrix `F`.
    const bool lacksAxis =
        field.shape.size() > 1 && fit->subscripts.size() == 1 && !isDigit(fit->subscripts[0][0]);
    return lacksAxis ? std::nullopt : fit;
  }
  if (target == position && (lower == "y" || lower == "z"))
    return Name::Fit{lower == name.bare ? Spelling::Entry : Spelling::EntryInOtherCase, {lower}};
  if (target == kKey && owner.grid && lower.size() == 1 && kCellAxes.find(lower) != kCellAxes.npos)
    return Name::Fit{Spelling::Alias, {std::string(1, kAxes[kCellAxes.find(lower)])}};
  return std::nullopt;
}

std::optional<ColumnMap::Match> ColumnMap::matchOptions(const Name &name) const {
  std::optional<Match> best;
  for (size_t target = 0; target < targets.size(); ++target) {
    const std::vector<std::string> &given = givenNames[target];
    for (size_t entry = 0; entry < given.size(); ++entry) {
      auto fit = name.spells(given[entry], given.size() == 1 ? targets[target].shape.size() : 0);
      if (fit && given.size() > 1)
        fit->subscripts = {std::to_string(entry)};
      keepSurer(best, target, fit);
    }
  }
  for (const std::string &ignored : ignoredNames)
    if (const auto fit = name.spells(ignored, SIZE_MAX); fit && (!best || fit->spelling < best->spelling))
      best = {kIgnored, fit->spelling};
  return best;
}

std::optional<ColumnMap::Match> ColumnMap::matchAny(const Column &column) const {
  const Name name(column.name);
  std::optional<Match> own;
  for (size_t target = 0; target < targets.size(); ++target)
    if (givenNames[target].empty())
      keepSurer(own, target, fitOwnName(name, target));
  if (auto chosen = matchOptions(name); chosen && (!own || chosen->spelling <= own->spelling))
    return chosen;
  if (own)
    return own;
  const auto sense = senseOfColumn(name, column.width() > 1);
  const auto target = sense && !sense->isKin ? targetFor(*sense->meaning) : std::nullopt;
  if (!target || !givenNames[*target].empty() || sense->subscripts.size() > targets[*target].shape.size())
    return std::nullopt;
  return Match{*target, Spelling::Alias, sense->subscripts};
}

std::optional<ColumnMap::Match> ColumnMap::match(const Column &column) const {
  const auto found = matchAny(column);
  return found && found->target == kIgnored ? std::nullopt : found;
}

bool ColumnMap::ignores(const Column &column) const {
  const auto found = matchAny(column);
  return found && found->target == kIgnored;
}

bool ColumnMap::isChosen(const Column &column) const {
  const auto found = matchAny(column);
  return found && (found->target == kIgnored || !givenNames[found->target].empty());
}

std::vector<Column> ColumnMap::spellOut(std::span<const Column> columns) const {
  std::vector<Column> result(columns.begin(), columns.end());
  std::map<char, Column *> letters;
  for (Column &column : result)
    if (const Name name(column.name); name.bare.size() == 1 && column.width() == 1 && !isChosen(column))
      letters.emplace(name.bare[0], &column);
  const auto namesScalar = [&](char letter, Spelling weakest) {
    const auto found = match(*letters.at(letter));
    return found && found->spelling <= weakest && entryCount(targets[found->target]) == 1;
  };
  for (const auto &[group, count, names] : kLetterGroups) {
    const std::string_view needed = group.substr(0, count);
    if (!std::ranges::all_of(needed, [&](char letter) { return letters.contains(letter); }) ||
        std::ranges::all_of(needed,
                            [&](char letter) { return namesScalar(letter, Spelling::WholeInOtherCase); }))
      continue;
    for (size_t entry = 0; entry < group.size(); ++entry)
      if (letters.contains(group[entry]) && !namesScalar(group[entry], Spelling::Whole))
        letters.at(group[entry])->name = names[entry];
  }
  return result;
}

size_t ColumnMap::defaultTarget(const std::string &fileStem) const {
  // A short name such as `p` or `a1` says too little.
  constexpr size_t kLeastLetters = 3;
  const std::string word = fileStem.substr(0, fileStem.find_last_not_of("0123456789_-. ") + 1);
  for (const std::string &name : {fileStem, word})
    if (const auto found = word.size() >= kLeastLetters ? match({name}) : std::nullopt)
      if (found->target != kKey && found->subscripts.empty())
        return found->target;
  if (!place && std::ranges::count_if(targets, std::not_fn(isDerivative)) != 2)
    refuse("the values have no names, so they could be any of {}", listOf(fieldNames()));
  return place.value_or(1);
}

std::vector<std::string> ColumnMap::fieldNames() const {
  std::vector<std::string> names;
  for (const abi::Field &field : std::span(targets).subspan(kKey + 1))
    if (!isDerivative(field))
      names.push_back(field.name);
  return names;
}

} // namespace mote::io
