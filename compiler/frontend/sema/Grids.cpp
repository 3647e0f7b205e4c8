// A grid's options, and its extent and spacing at run time.
#include "compiler/frontend/sema/Builtins.h"
#include "compiler/frontend/support/Limits.h"

#include <cmath>
#include <fmt/ranges.h>

namespace mote::frontend {

using llvm::ArrayRef;
using llvm::StringRef;

/// A leaf of 256 or 512 cells, under tables of 64 to 4096 pointers.
static std::vector<Level> defaultSparseTree(size_t rank) {
  static constexpr std::pair<int64_t, int64_t> kSides[] = {{64, 256}, {32, 16}, {16, 8}, {8, 4}};
  return {{Level::Kind::Pointer, kSides[rank - 1].first}, {Level::Kind::Dense, kSides[rank - 1].second}};
}

static void checkTree(const Owner &grid, Location where) {
  uint64_t span = 1;
  uint64_t blockEntries = 1;
  bool fits = true;
  for (const Level level : grid.levels) {
    if (level.kind == Level::Kind::Hash)
      continue;
    span = llvm::SaturatingMultiply<uint64_t>(span, level.side);
    for (size_t axis = 0; axis < grid.rank(); ++axis)
      blockEntries = llvm::SaturatingMultiply<uint64_t>(blockEntries, level.side);
    fits &= span <= limits::kGridIndex && blockEntries <= limits::kBlockEntries;
    // Levels are stored in one piece down to the next pointer.
    if (level.kind == Level::Kind::Pointer)
      blockEntries = 1;
  }
  if (!fits)
    throw Problem(where, Diag::LayoutTooLarge, limits::kLayoutLevels);
}

static void checkExtent(const Owner &grid, Location where) {
  uint64_t cells = 1;
  for (const auto [size, origin] : llvm::zip(grid.shape, grid.origin)) {
    if (origin + size > limits::kGridIndex)
      throw Problem(where, Diag::OutOfRange, "`origin + shape`", -limits::kGridIndex, limits::kGridIndex,
                    origin + size);
    cells = llvm::SaturatingMultiply<uint64_t>(cells, size);
  }
  if (!grid.isSparse() && cells > limits::kDenseCells)
    throw Problem(where, Diag::GridTooLarge);
}

/// How many entries an option has. It must be numbers: one, or one per axis if `rank` is known.
static size_t countAxes(const ast::Expression &option, const Value &value, bool isWhole, size_t rank = 0) {
  const TensorType type = typeOfNumbers(value).value_or(TensorType{Type::Bool});
  const int64_t count = entryCount(type.shape);
  if ((isWhole ? !isInteger(type.scalar) : type.scalar == Type::Bool) || type.shape.size() > 1 ||
      count > limits::kGridRank)
    Elaborator::expected(
        option, isWhole ? "an integer, or a vector of up to 4" : "a number, or a vector of up to 4", value);
  if (rank > 0 && count != 1 && std::cmp_not_equal(count, rank))
    Elaborator::expected(
        option, describe(TensorType{isWhole ? Type::AnyInt : Type::AnyFloat, {int64_t(rank)}}), value);
  return count;
}

static Operand along(const Tensor &numbers, size_t axis) {
  return numbers.entries[numbers.entries.size() > 1 ? axis : 0];
}

Kernel &Elaborator::addGridFormula(const Owner &grid, StringRef name, ArrayRef<Value> values, Type type) {
  Kernel &kernel = program.kernels.emplace_back(Kernel{fmt::format("{}.({})", grid.name, name), grid.where});
  const llvm::SaveAndRestore inKernel(builder.cursor.block, &kernel.body);
  for (const Value &value : values) {
    const Tensor numbers = *read(value).as<Tensor>();
    for (size_t axis = 0; axis < grid.rank(); ++axis)
      kernel.results.push_back(builder.widen(along(numbers, axis), type));
    kernel.resultTypes.push_back({type, {int64_t(grid.rank())}});
  }
  builder.settleRemaining(kernel.body);
  return kernel;
}

void Elaborator::readExtent(Owner &grid, const ast::Expression &shape, const Value &size,
                            const ast::Expression *origin) {
  const size_t rank = grid.rank();
  const Value first = origin ? constantOrFormula(*origin) : Tensor(integer(0));
  countAxes(shape, size, /*isWhole=*/true, rank);
  if (origin)
    countAxes(*origin, first, /*isWhole=*/true, rank);
  grid.shape.assign(rank, 1);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (const auto *sizes = size.as<Tensor>())
      grid.shape[axis] =
          requireInRange(along(*sizes, axis).constant, shape.where, "`shape`", {1, 2 * limits::kGridIndex});
    if (const auto *firsts = first.as<Tensor>(); firsts && origin)
      grid.origin[axis] = requireInRange(along(*firsts, axis).constant, origin->where, "`origin`",
                                         {-limits::kGridIndex, limits::kGridIndex});
  }
  const bool followsVariables = size.as<Formula>() || first.as<Formula>();
  if (followsVariables) {
    grid.shape.assign(rank, 1);
    grid.origin.assign(rank, 0);
    addGridFormula(grid, "shape", {first, size}, Type::I64).shapeOf = &grid;
  }
  checkExtent(grid, shape.where);
  if (followsVariables || resizedGrids.contains(grid.name))
    grid.extent = &hiddenGlobal(grid.name + ".(extent)", {Type::I64, {Owner::kExtentEntries}});
}

void Elaborator::readSpacing(Owner &grid, const ast::Expression *option) {
  Value spacing = option ? constantOrFormula(*option) : Tensor(floating(1));
  if (option)
    countAxes(*option, spacing, /*isWhole=*/false, grid.rank());
  if (auto *formula = spacing.as<Formula>()) {
    formula->type.scalar = std::max(formula->type.scalar, Type::AnyFloat);
    addGridFormula(grid, "spacing", spacing, Type::F64).spacingOf = &grid;
  } else {
    Tensor &lengths = *spacing.as<Tensor>();
    lengths = convert(builder, lengths, {Type::AnyFloat, lengths.shape});
    for (size_t axis = 0; axis < grid.rank(); ++axis)
      if (const double length = grid.spacing.emplace_back(along(lengths, axis).constant.number);
          option && !(length > 0 && std::isfinite(length)))
        throw Problem(option->where, Diag::Expected, "a spacing above zero", length);
  }
  spacings[&grid] = std::move(spacing);
}

void Elaborator::readBoundaries(Owner &grid, const ast::Expression *option) {
  grid.boundaries.assign(grid.rank(), Owner::Boundary::Error);
  if (!option)
    return;
  const bool isList = option->kind == ast::Expression::Kind::List;
  if (isList && option->operands.size() != grid.rank())
    throw Problem(option->where, Diag::Expected, fmt::format("a boundary for each of {} axes", grid.rank()),
                  option->operands.size());
  for (size_t axis = 0; axis < grid.rank(); ++axis)
    grid.boundaries[axis] = Owner::Boundary(
        chooseWord(isList ? option->operands[axis] : *option, {"error", "periodic", "clamp", "zero"}));
}

void Elaborator::readGridOptions(Owner &grid, ArrayRef<ast::Expression> named) {
  const auto options =
      namedValues(named, "a grid", "option", {"shape", "origin", "spacing", "boundary", "layout", "dim"});
  const ast::Expression *shape = options.lookup("shape");
  const ast::Expression *dim = options.lookup("dim");
  const ast::Expression *layout = options.lookup("layout");

  const Value tree = layout ? optionValue(*layout) : Word{"dense"};
  if (tree.as<Layout>())
    grid.levels = tree.as<Layout>()->levels;
  else if (wordOf(tree) != "dense" && wordOf(tree) != "sparse")
    expected(*layout, "`dense`, `sparse` or a tree such as `pointer(16).dense(8)`", tree);
  const bool isUnbounded = !grid.levels.empty() && grid.levels.front().kind == Level::Kind::Hash;
  for (const StringRef option : {"shape", "origin"})
    if (isUnbounded && options.contains(option))
      throw Problem(options.lookup(option)->where, Diag::UnboundedGrid, option);
  if (!(isUnbounded ? dim : shape))
    throw builder.problem(Diag::MissingShape);

  const Value size = shape ? constantOrFormula(*shape) : Nothing{};
  const size_t axes = shape ? countAxes(*shape, size, /*isWhole=*/true) : 0;
  grid.origin.assign(dim ? constantInteger(*dim, "`dim`", {1, limits::kGridRank}) : axes, 0);
  readBoundaries(grid, options.lookup("boundary"));
  if (isUnbounded && std::cmp_less(llvm::count(grid.boundaries, Owner::Boundary::Error), grid.rank()))
    throw Problem(options.lookup("boundary")->where, Diag::UnboundedGrid, "boundary");
  if (wordOf(tree) == "sparse")
    grid.levels = defaultSparseTree(grid.rank());
  if (layout)
    checkTree(grid, layout->where);
  if (shape)
    readExtent(grid, *shape, size, options.lookup("origin"));
  readSpacing(grid, options.lookup("spacing"));
}

void Elaborator::noteResized(const Owner &grid) {
  if (!grid.extent)
    resizedGrids.insert(grid.name);
}

static Tensor loadExtent(Builder &builder, const Owner &grid, unsigned firstEntry) {
  return generate(builder, {int64_t(grid.rank())}, [&](int64_t axis) {
    return builder.cast(builder.load(*grid.extent, firstEntry + axis), Type::I32);
  });
}

Tensor Elaborator::originOf(const Owner &grid) {
  return grid.extent ? loadExtent(builder, grid, 0) : Tensor::vectorOf(grid.origin);
}

Tensor Elaborator::shapeOf(const Owner &grid) {
  return grid.extent ? loadExtent(builder, grid, Owner::kShapeEntry) : Tensor::vectorOf(grid.shape);
}

Tensor Elaborator::spacingOf(const Owner &grid) {
  Tensor lengths = *read(spacings.at(&grid)).as<Tensor>();
  return lengths.entries.size() == 1 ? lengths.entries.front() : lengths;
}

std::optional<Tensor> Elaborator::propertyOf(const Owner &grid, StringRef name) {
  if (name == "spacing")
    return spacingOf(grid);
  if (grid.shape.empty() || (name != "shape" && name != "origin"))
    return std::nullopt;
  return name == "shape" ? shapeOf(grid) : originOf(grid);
}

/// The index of the cell that the element stands for, which a boundary may have moved.
Tensor Elaborator::wrappedIndex(const Element &element) {
  const Owner &grid = *element.owner;
  const Tensor written = Tensor::vectorOf(element.indices);
  const bool isVisited =
      parallel && parallel->statement->owner == &grid &&
      llvm::all_of_zip(element.indices, parallel->statement->results,
                       [](const Operand &index, Temporary *axis) { return index.temporary == axis; });
  if (isVisited || grid.shape.empty())
    return written;
  const Tensor origin = originOf(grid), shape = shapeOf(grid);
  return generate(builder, written.shape, [&](int64_t axis) {
    using enum Operator;
    const Operand index = written.entries[axis], low = origin.entries[axis], size = shape.entries[axis];
    if (!grid.folds(axis))
      return index;
    if (grid.boundaries[axis] == Owner::Boundary::Periodic)
      return builder.apply(Add, builder.apply(Modulo, builder.apply(Subtract, index, low), size), low);
    return builder.apply(Min, builder.apply(Max, index, low),
                         builder.apply(Add, low, builder.apply(Subtract, size, integer(1))));
  });
}

} // namespace mote::frontend
