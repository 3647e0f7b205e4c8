// What the compiler tells the runtime about a program. Compiled code holds it as JSON, in the C string
// kDescriptionSymbol. Sets, grids, columns, loops, events and searches are named by their position.
#pragma once

#include "runtime/abi/Abi.h"
#include "runtime/abi/Accesses.h"

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mote::abi {

inline constexpr const char *kDescriptionSymbol = "mote_description";
/// A hidden `bool`, if the program has a `stop()`. `frame` clears it when it starts.
inline constexpr const char *kStopGlobal = "(stop)";

/// End the names of a field's partners: those that programs and hosts see, and the hidden ones that hold its
/// derivative while a kernel runs.
inline constexpr const char *kGradSuffix = ".grad", *kTangentSuffix = ".tangent";
inline constexpr const char *kRunningGradSuffix = ".(adjoint)", *kRunningTangentSuffix = ".(tangent)";

enum class Scalar : uint8_t { Bool, I32, I64, F32, F64 };
enum class Boundary : uint8_t { Error, Periodic, Clamp, Zero };
enum class SetLayout : uint8_t { Aosoa, Soa, Aos };
enum class Combiner : uint8_t { Add, Min, Max, Or, And, Store };

constexpr int sizeOf(Scalar type) { return type == Scalar::I64 || type == Scalar::F64 ? 8 : 4; }

constexpr bool isFloat(Scalar type) { return type == Scalar::F32 || type == Scalar::F64; }

/// How many ids a set has to give. Those of 64 bits stay exact as doubles, and leave room for a phase.
constexpr Id idLimitOf(Scalar type) { return Id{1} << (type == Scalar::I64 ? 48 : 31); }

struct Column {
  Scalar type{};
  int64_t offset = 0;
  uint64_t initialBits = 0;
};

struct Field {
  std::string name;
  Scalar type{};
  std::vector<int64_t> shape;
  int firstColumn = 0;
  bool hidden = false;
  /// An element's entries lie together, in the memory of all its columns.
  bool holdsRecords = false;
};

/// The fields of one particle, of one cell, or the globals. A set's id is column 0 but no field.
struct Record {
  Scalar idType() const { return columns.front().type; }

  std::vector<Field> fields;
  std::vector<Column> columns;
  int64_t recordBytes = 0;
  std::string position = "x"; ///< Of a set.
};

struct Set {
  std::string name;
  Trace trace;
  Record record;
  int64_t count = 0;
  SetLayout layout{};
};

struct Grid {
  bool isSparse() const { return !levelSides.empty(); }
  bool isResizable() const { return extentColumn >= 0; }
  Boundary boundary(size_t axis) const {
    return axis < boundaries.size() ? boundaries[axis] : Boundary::Error;
  }
  /// Whether an index outside the grid stands for a cell inside it.
  bool folds(size_t axis) const {
    return boundary(axis) == Boundary::Periodic || boundary(axis) == Boundary::Clamp;
  }
  bool foldsAnyAxis() const;
  double spacingAlong(size_t axis) const { return axis < spacing.size() ? spacing[axis] : 1; }
  /// Sets a dense grid's `strides` and `planeCells` from its shape. Gives false if it is too large to
  /// address.
  bool layOutDensely();
  Extent extent() const;

  std::string name;
  Trace trace;
  Record record;
  std::vector<int64_t> origin; ///< One entry per axis.
  std::vector<int64_t> shape;  ///< Empty if the grid is unbounded.
  std::vector<Boundary> boundaries;
  int64_t planeCells = 0; ///< Cells per column, padding included: of the grid if dense, else of a block.
  std::vector<int64_t> strides; ///< Dense. In cells; the last is 1, and rows are padded to a multiple of 4.

  /// Sparse, and otherwise empty: children per axis of each table below the root, then cells per axis of a
  /// block. With `span` their product, the root's child for a cell is `floor((index - rootOrigin) / span)`.
  std::vector<int64_t> levelSides;
  std::vector<int64_t> rootOrigin; ///< A multiple of `span`.
  std::vector<int64_t> rootShape;  ///< Empty if the root is a hash.
  /// A hidden column that is nonzero in just the active cells, or -1 if whole blocks are active.
  int activeColumn = -1;
  /// The first column of the global Extent, or -1 if the origin and shape never change.
  int extentColumn = -1;
  /// Per axis, or empty for 1.
  std::vector<double> spacing;
  /// If not empty, a KernelFunction that gives the spacing instead, as an f64 per axis.
  std::string spacingFunction;
  /// The compiler's own, which no host sees. Such grids come last.
  bool hidden = false;
};

struct GridColumn {
  bool operator==(const GridColumn &) const = default;

  int grid = 0, column = 0;
};

/// Nodes of kNodeColumns values of one type. A tile that is read holds the grids' values, with boundaries
/// applied and zero where there is no cell. One that is added to starts as zero, and is added to the grids
/// when the loop ends. Generated code may read, and write back unchanged, up to 3 nodes after those it uses.
struct Tile {
  /// The nodes that each cell takes.
  int64_t lineNodes() const { return std::bit_ceil(unsigned(lineCells)); }

  bool adds = false;
  Scalar type{};
  std::vector<GridColumn> columns;
  int64_t byteOffset = 0; ///< Of node 0, in Worker::tiles.
  /// If 2 to 4, each node of a float tile that is added to is a *line* of its own, with that many nodes for
  /// its cell and the next ones on the last axis, padded with zeros to a power of two. A stencil's row is
  /// then aligned, and overlaps another wholly or not at all, which lets the processor forward stores to
  /// loads.
  int lineCells = 1;
};

/// Each vector has an entry per axis. A window's origin is `binLow - kBinMargin + shiftLow`, rounded down to
/// a multiple of 4 on the last axis; `size` then holds every particle whose key is within the margin.
struct Window {
  std::vector<int64_t> extent;              ///< Nodes that a particle touches from its corner.
  std::vector<int64_t> shiftLow, shiftHigh; ///< The expected range of corner - key.
  std::vector<int64_t> size, strides;       ///< In nodes.
  int64_t firstSpare = 0,
          spareStride = 0; ///< Spare patch k has its corner at node firstSpare + k * spareStride.
  std::vector<Tile> tiles;
};

struct Total {
  Scalar type{};
  Combiner combiner{};
};

/// Contributions that bypass tiles. They appear when the loop ends.
struct Scatter {
  bool operator==(const Scatter &) const = default;

  OwnerId owner;
  int column = 0;
  Combiner combiner{};
  /// From `column` on, all of one field.
  int columnCount = 1;
};

struct Loop {
  enum class Kind : uint8_t { Particles, Cells, Box };
  /// The grids of its Mode::Clear accesses.
  std::vector<int> clears() const;

  Kind kind{};
  int owner = -1;
  int rank = 1; ///< Indices per element.
  std::string function;
  std::string kernel; ///< The entry point that it was compiled into.
  Trace trace;
  std::vector<std::string> remarks;
  std::vector<Total> totals;
  int64_t cost = 1; ///< Roughly the operations per element, to judge whether threads pay.
  std::vector<Access> accesses;
  /// Whether it has any Event.
  bool raises = false;

  // The rest is for the CPU, but for the search's order, the key function and its family.
  std::vector<Scatter> scatters;
  /// Until the kernel returns, runs with the same box and captures scatter to the same targets. An iteration
  /// reads a scattered column only where it goes on to scatter, so if no two meet, they need not wait.
  bool hasFixedTargets = false;
  /// A sweep of a dense grid that may be put off until Services::wait, and run together with those after it.
  /// It has no totals or events, reads no global, and reaches only dense grids of its own shape: it stores at
  /// its own index, and reads at offsets from it.
  bool isChained = false;
  int64_t captureBytes = 0;
  bool touchedOnly = false;
  /// With touchedOnly, dense grids of the same shape: those whose touched cells it must visit too, and those
  /// that it writes at the cells that it visits.
  std::vector<int> sweptWith, writtenWith;
  /// The grids that its own stores may write anywhere.
  std::set<int> writtenAnywhere;
  /// If not negative, tasks list slots, in an order that keeps this own position column's particles close.
  int orderColumn = -1;
  /// The Search whose period applies to that order.
  int orderSearch = -1;

  std::string keyFunction; ///< A LoopFunction, if there are windows.
  int family = -1;
  std::vector<int> keyColumns; ///< The set's columns that the key reads.
  std::vector<Window> windows;
  int64_t tileBytes = 0;

  /// In code for several ranks, a LoopFunction that only tells Services::noteReach and Services::noteQuery
  /// what the loop will look at. Beside the anchors' columns, it reads these captures and columns of the
  /// globals.
  std::string inspector;
  /// Each is a slot, and the bytes of it that are used.
  std::vector<std::array<int, 2>> inspectedCaptures;
  std::vector<int> inspectedGlobals;
};

/// The options of a `load`. For a field, `id` or `index`: the file's name for it, or a name for each entry.
/// For kIgnoreOption: the columns to skip.
using ColumnNames = std::map<std::string, std::vector<std::string>>;
inline constexpr const char *kIgnoreOption = "ignore";

/// Where `load_distance` puts a surface.
struct Placement {
  std::array<double, 3> scale{1, 1, 1};
  std::array<std::array<double, 3>, 3> rotation{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  std::array<double, 3> offset{};
  double thickness = 0;
  double up = 1; ///< An axis.
};
inline constexpr size_t kPlacementNumbers = sizeof(Placement) / sizeof(double);

/// Something that a loop defers and then does in element order, and serial code does at once.
struct Event {
  enum class Kind : uint8_t { Fail, Print, Emit, Remove, Save, Load, LoadDistance, Resize, Record };
  Kind kind{};
  Trace trace;
  OwnerId owner;
  /// Which of a fused loop's parts it is in. The first failure is the least (phase, element).
  int phase = 0;
  /// A message or a path: one `{}` or `{:spec}`, with Python's meaning, per value; `{{` and `}}` are braces.
  std::string format;
  /// Emit: the set's columns from 1 on; any further ones are hidden. Remove: the id or indices,
  /// with the boundary applied. LoadDistance: those of the path, then a Placement. Resize: the origin, then
  /// the shape.
  std::vector<Scalar> values;
  ColumnNames columnNames;
  /// LoadDistance: the grid's column. Record: the Table.
  int target = 0;
};

struct Search {
  Trace trace;
  int set = 0, positionColumn = 0, rank = 0;
  /// What a record holds, packed in this order without gaps: the position, then other columns and the id if
  /// used.
  std::vector<int> columns;
  int64_t recordBytes = 0; ///< A multiple of 16.
  int loop = -1;           ///< The one that holds its `near`, if any.
  int lanes = 1;
  /// If not negative, a column of the position's type. A lane then has no use for a particle that is farther
  /// than `abs(reach) + extentScale * abs(that particle's extent)`, unless that is NaN.
  int extentColumn = -1;
  double extentScale = 1;
  /// A bit for each axis that may have a period, or -1 if its loop may search the field with another.
  int periodicAxes = 0;
  /// Whether its queries can be worked out before its loop, by an inspector.
  bool isForeseen = false;
  /// Whether they are the searched positions of the loop's own particles. The `anchorColumns` of its accesses
  /// are then what its radius follows from.
  bool isAroundOwnPosition = false;
};

struct Value {
  std::string name;
  Scalar type{};
  std::vector<int64_t> shape;
};

struct Kernel {
  std::string name, function;
  std::vector<Value> arguments, results; ///< A tensor is passed as its row-major entries.
};

/// What `record` adds rows to.
struct Table {
  std::string name;
  std::vector<Value> columns;
};

/// Whether a table's files can have this name. A run has a `times.csv` and a `last.png` of its own.
bool isTableName(std::string_view name);

/// A KernelFunction that gives a grid's first origin and shape, as i64, from the globals.
struct ShapeFormula {
  int grid = 0;
  std::string function;
};

/// Some columns of a set, a grid or the globals, and which elements there are.
struct Part {
  bool operator==(const Part &) const = default;
  OwnerId owner;
  std::vector<int> columns;
};
using Parts = std::vector<Part>;

/// What one push or pop moves.
struct TapeEntry {
  Parts parts;
  int values = 0;
};

/// A gradient. Its forward code is cut into segments, and one run of a segment is a step.
struct Reversal {
  enum class Move : uint8_t { Done, Advance, Turn, Retreat };
  Trace trace;
  /// The bytes that it may keep, or 0 for the default.
  double memory = 0;
  /// 0 if that is not known.
  int64_t steps = 0;
  /// Per segment, all that may change from its start on.
  std::vector<Parts> states;
  Parts adjoints;
  /// What must have the same values at the turn as at the start.
  Parts seeds;
  /// The columns of `wrt`, and those of `of` and of the loss.
  Parts inputs, outputs;
};

/// A set, a grid or the globals of a Description, which must outlive it. The globals have no name.
struct OwnerView {
  /// As messages name it, such as "set `fluid`".
  std::string title() const {
    return name.empty() ? "the program" : (grid ? "grid `" : "set `") + name + "`";
  }

  OwnerId id;
  std::string name;
  const Record *record = nullptr;
  const Grid *grid = nullptr;
  Trace trace;
  /// Holds `grid`, where that is a copy with the shape and spacing of one moment.
  std::shared_ptr<const Grid> gridAtTheTime;
};

struct Description {
  OwnerView view(OwnerId owner) const;
  /// The sets, the grids that are not hidden, and then the globals.
  std::vector<OwnerView> owners() const;
  std::span<const Grid> shownGrids() const;

  std::vector<Set> sets;
  std::vector<Grid> grids;
  Record globals;
  std::vector<Kernel> kernels;
  std::vector<Loop> loops;
  std::vector<Event> events;
  std::vector<Search> searches;
  std::vector<Table> tables;
  std::vector<TapeEntry> tapeEntries;
  std::vector<Reversal> reversals;
  /// One may read the shape of a grid that comes earlier here.
  std::vector<ShapeFormula> shapeFormulas;
  int64_t frames = 100; ///< The program's `param frames`.
};

int64_t entryCount(const std::vector<int64_t> &shape);
inline int64_t entryCount(const Field &field) { return entryCount(field.shape); }
int64_t entryCount(const std::vector<Value> &values);
/// The indices of a row-major position.
std::vector<int64_t> unflatten(int64_t position, std::span<const int64_t> shape);
/// Such as `fluid.C[1, 0]`, or just `g.m` for a scalar.
std::string nameEntry(std::string_view field, std::span<const int64_t> shape, int64_t entry);
/// Whether this is a set's position: its Record::position, if that has 1 to 3 numbers.
bool isPosition(const Record &record, const Field &field);
/// Null if the set has none.
const Field *findPosition(const Record &record);
/// As in the source, such as `f32[3, 3]`.
std::string spellType(const Field &field);
inline constexpr std::array kScalarNames{"bool", "i32", "i64", "f32", "f64"};

std::string toJson(const Description &description);
Description fromJson(std::string_view json);

} // namespace mote::abi
