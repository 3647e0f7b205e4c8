// Which of a file's columns hold which entries of a set's or grid's fields. Every reader matches them here.
#pragma once

#include "runtime/base/Snapshot.h"
#include "runtime/formats/Meanings.h"

#include <span>

namespace mote::io {

inline constexpr size_t kMaxColumns = 65'536;

/// A column, property or array of a file.
struct Column {
  /// How many values it has for each element. A file may declare more than an integer holds.
  double width() const;

  std::string name;
  std::vector<int64_t> shape; ///< Of what it holds for one particle or cell.
  std::string unit;           ///< If it is not in the name.
};

/// Where one of a column's values goes.
struct Binding {
  size_t column = 0;
  int64_t part = 0; ///< Row-major, within the column's shape.
  size_t target = 0;
  /// Past the target's entries, it is a coordinate that the program lacks, and must be zero.
  int64_t entry = 0;
};

/// A `.grad` or a `.tangent`, which only a column of its own name fills.
inline bool isDerivative(const abi::Field &field) {
  return field.name.ends_with(abi::kGradSuffix) || field.name.ends_with(abi::kTangentSuffix);
}

/// A file's rows are cut into even pieces, and only one is read.
struct Share {
  int piece = 0, pieces = 1;
};

class ColumnMap {
public:
  /// The target that is a set's `id`, or a grid's `index`.
  static constexpr size_t kKey = 0;

  explicit ColumnMap(const abi::OwnerView &owner, const abi::ColumnNames &options = {});

  struct Match {
    size_t target = 0;
    Spelling spelling{};
    Subscripts subscripts;
    std::optional<size_t> rival; ///< Another target that the name fits as well.
  };
  /// The target that a column names, unless the program ignores the column.
  std::optional<Match> match(const Column &column) const;
  bool ignores(const Column &column) const;
  /// Whether the options of the `load` mention the column.
  bool isChosen(const Column &column) const;

  /// Renames letters that have a meaning only together: `u`, `v`, `w`, and `r`, `g`, `b`.
  std::vector<Column> spellOut(std::span<const Column> columns) const;
  /// In order of column. Columns that name no target are left out. Throws unless some field is filled, and
  /// each target is filled wholly and once, or not at all.
  std::vector<Binding> bind(std::span<const Column> columns) const;

  /// Where values with no name go: to the field that the file is named after, as `velocities_01` is, or to
  /// the position, or to the only field. Throws if there is none.
  size_t defaultTarget(const std::string &fileStem) const;
  std::vector<std::string> fieldNames() const;

  const abi::OwnerView &owner;
  std::vector<abi::Field> targets; ///< The key, then the fields.
  std::optional<size_t> position;  ///< A set's `x`.
  std::optional<size_t> place;     ///< That, or else a field with another of a position's names.
  /// Per target, from the options. With any, a target answers to no other name.
  std::vector<std::vector<std::string>> givenNames;
  /// The rows to which it is applied.
  Share share;

private:
  struct Claim {
    size_t column = 0;
    Match match;
  };
  /// Stands for the option `ignore` in a Match.
  static constexpr size_t kIgnored = SIZE_MAX;

  std::optional<size_t> targetFor(const Meaning &meaning) const;
  std::optional<Name::Fit> fitOwnName(const Name &name, size_t target) const;
  std::optional<Match> matchOptions(const Name &name) const;
  std::optional<Match> matchAny(const Column &column) const;
  void dropWeakerClaims(size_t target, std::vector<Claim> &claims, std::span<const Column> columns) const;
  std::vector<Binding> bindTarget(size_t target, std::span<const Claim> claims,
                                  std::span<const Column> columns) const;

  std::vector<std::string> ignoredNames;
};

} // namespace mote::io
