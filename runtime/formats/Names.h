// How a column's name spells a field's: in which case, and with which subscripts and unit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mote::io {

inline constexpr std::string_view kAxes = "xyz";

/// Each is digits or an axis letter: `F_0_1` has "0" and "1", and `vx` has "x".
using Subscripts = std::vector<std::string>;

/// From the surest way to the least sure.
enum class Spelling : uint8_t { Whole, Entry, WholeInOtherCase, EntryInOtherCase, Alias };

/// A column's name, taken apart.
class Name {
public:
  explicit Name(std::string_view written);

  struct Fit {
    Spelling spelling{};
    Subscripts subscripts;
  };
  /// Whether this is `whole`, or an entry of it if it has this many axes.
  std::optional<Fit> spells(std::string_view whole, size_t axes) const;

  struct Split {
    std::string_view stem; ///< Within `folded`.
    Subscripts subscripts;
  };
  /// Each way to end the name in subscripts, from none on.
  std::vector<Split> splits() const;

  std::string withUnit, bare;
  /// `bare` in snake case: `Rest Density` and `rest-density` are `rest_density`.
  std::string folded;
};

inline bool isDigit(char c) { return c >= '0' && c <= '9'; }

} // namespace mote::io
