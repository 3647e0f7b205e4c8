// Which of a file's columns hold which entries of a set's or grid's fields. Every reader matches them here.
#pragma once

#include "runtime/io/Source.h"

#include <optional>
#include <span>

namespace mote::io {

inline constexpr size_t kMaxColumns = 65'536;

/// A column, property or array of a file.
struct Column {
  std::string name;
  std::vector<int64_t> shape; ///< Of what it holds for one particle or cell.
};

/// Where one of a column's values goes.
struct Binding {
  size_t column = 0;
  int64_t part = 0; ///< Row-major, within the column's shape.
  size_t target = 0;
  /// Past the target's entries, it is a coordinate that the program lacks, and must be zero.
  int64_t entry = 0;
};

class Schema {
public:
  /// The target that is a set's `id`, or a grid's `index`.
  static constexpr size_t kKey = 0;

  explicit Schema(const Source &source);

  /// How a column's name spells a target, from the surest way to the least sure.
  enum class Spelling : uint8_t { Whole, Entry, WholeInOtherCase, EntryInOtherCase, Alias };
  struct Match {
    size_t target = 0;
    Spelling spelling{};
    /// Each is digits or an axis letter: `F_0_1` has "0" and "1", and `vx` has "x".
    std::vector<std::string> subscripts;
    std::optional<size_t> rival; ///< Another target that the name fits as well.
  };
  std::optional<Match> match(std::string_view name) const;

  /// In order of column. Columns that name no target are left out. Throws unless some field is filled, and
  /// each target is filled wholly and once, or not at all.
  std::vector<Binding> bind(std::span<const Column> columns) const;

  /// Where values with no name go: to the position, or to the only field. Throws if there is neither.
  const abi::Field &defaultField() const;
  std::vector<std::string> fieldNames() const;

  const Source &source;
  std::vector<abi::Field> targets; ///< The key, then the fields.
  std::optional<size_t> position;

private:
  struct Claim {
    size_t column = 0;
    Match match;
  };
  std::optional<Match> matchTarget(std::string_view name, size_t target) const;
  std::vector<Binding> bindTarget(size_t target, std::span<const Claim> claims,
                                  std::span<const Column> columns) const;
};

/// The index along each axis of a row-major position.
std::vector<int64_t> unflatten(int64_t position, std::span<const int64_t> shape);

} // namespace mote::io
