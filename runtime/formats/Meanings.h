// What the usual names in particle files stand for.
#pragma once

#include "runtime/abi/Description.h"
#include "runtime/formats/Names.h"

#include <span>

namespace mote::io {

/// Each list is words between spaces. Case, separators, a plural's `s` and a leading `particle` do not count.
struct Meaning {
  enum class Shape : uint8_t { Scalar, Vector, Any };
  Shape shape{};
  /// A column of any of these names fills a field of any. Of two such fields the earlier name wins.
  std::string_view names;
  /// Columns that hold something like it, but fill nothing unasked: a diameter, or another code's types.
  std::string_view kin;
  /// Letters that may mean it as a field's name, in just this case.
  std::string_view symbols;
};

extern const Meaning kPosition, kIdentity;

struct Sense {
  const Meaning *meaning = nullptr;
  bool isKin = false;
  Subscripts subscripts;
};
/// `isArray` says that the column has several values for each element.
std::optional<Sense> senseOfColumn(const Name &name, bool isArray);

/// The field that a column of this meaning fills, if there is one.
const abi::Field *holderOf(const Meaning &meaning, std::span<const abi::Field> fields);
/// Whether a field's name hints at the meaning, as `rho0` and `rest_density` do at density.
bool hintsAt(const abi::Field &field, const Meaning &meaning);

} // namespace mote::io
