// What a parallel loop may read and change. The table is sound: no run of the loop reaches anything else.
// Indices are as the program gives them, before a grid's boundary is applied.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mote::abi {

struct Place {
  std::string file;
  int line = 0, column = 0;
};
/// A place in the source, then the calls that lead to it, innermost first.
using Trace = std::vector<Place>;

/// A set or a grid, by its position in the Description, or the globals.
struct OwnerId {
  enum class Kind : uint8_t { Globals, Set, Grid };
  bool operator==(const OwnerId &) const = default;

  static OwnerId set(int number) { return {Kind::Set, number}; }
  static OwnerId grid(int number) { return {Kind::Grid, number}; }
  /// As generated code passes one.
  int32_t pack() const { return number * 4 + int(kind); }
  static OwnerId unpack(int32_t bits) { return {Kind(bits % 4), bits / 4}; }
  bool isSet() const { return kind == Kind::Set; }
  bool isGrid() const { return kind == Kind::Grid; }

  Kind kind = Kind::Globals;
  int number = 0;
};

enum class Mode : uint8_t {
  Read,
  /// At once, to what no other iteration reaches.
  Store,
  // Scatters, in the order of Combiner. `Mark` stores one constant, or values that go to different entries.
  Add,
  Min,
  Max,
  Or,
  And,
  Mark,
  // These have no columns. `Count` asks how many elements there are, and `Find` which. `Clear` comes after
  // all reads, and before the scatters appear.
  Count,
  Find,
  Emit,
  Remove,
  Clear,
};

struct Reach {
  enum class Kind : uint8_t {
    /// The loop's own particle or cell.
    Own,
    /// From `low` to `high`, both included, added to the element's id or indices.
    Offsets,
    /// The same, added to an anchor. That is a function of the element's id or indices, of its
    /// `anchorColumns` as they were before the loop, and of values that are the same for the whole loop.
    Anchored,
    /// The particles that a Search finds.
    WithinRadius,
    Anywhere,
  };

  /// As `low` or `high`, on an axis of which nothing is known.
  static constexpr int64_t kUnbounded = int64_t{1} << 32;

  Kind kind = Kind::Anywhere;
  std::vector<int64_t> low, high;
  std::vector<int> anchorColumns;
  int search = -1;
};

struct Access {
  bool writesColumns() const { return mode >= Mode::Store && mode <= Mode::Mark; }

  OwnerId owner;
  Mode mode{};
  std::vector<int> columns;
  Reach reach;
  /// Whether it goes through a Tile, which the runtime fills or empties.
  bool inTiles = false;
  /// Of its first use, unless that is the loop's own element.
  Trace trace;
};

} // namespace mote::abi
