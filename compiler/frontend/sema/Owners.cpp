// Declarations of sets and grids.
#include "compiler/frontend/sema/Builtins.h"

#include "compiler/frontend/support/Limits.h"

#include "llvm/Support/MathExtras.h"

#include <fmt/format.h>

namespace mote::frontend {

using llvm::ArrayRef;
using llvm::StringRef;

llvm::StringMap<const ast::Expression *> namedValues(ArrayRef<ast::Expression> named, StringRef holder,
                                                     StringRef noun, ArrayRef<StringRef> allowed) {
  llvm::StringMap<const ast::Expression *> values;
  for (const ast::Expression &each : named) {
    if (each.kind != ast::Expression::Kind::Named)
      throw Problem(each.where, Diag::Expected, "`name = value`", "a value with no name");
    const StringRef name = each.token.text();
    if (!llvm::is_contained(allowed, name))
      throw Problem(each.token.where, Diag::UnknownMember, holder, noun, name).suggest(name, allowed);
    if (!values.try_emplace(name, &each.operands.front()).second)
      throw Problem(each.token.where, Diag::GivenTwice, name);
  }
  return values;
}

/// An option's words are not shadowed by what cannot be an option: `grid sparse(layout = sparse)` works.
Value Elaborator::optionValue(const ast::Expression &expression) {
  if (expression.kind == ast::Expression::Kind::Conditional) {
    const ast::Expression &test = expression.operands[0];
    const Value chosen = constant(test);
    const auto *flag = chosen.as<Tensor>();
    if (!flag || !flag->isScalar() || flag->type() != Type::Bool)
      expected(test, "`bool`", chosen);
    return optionValue(expression.operands[flag->entries.front().constant.integer != 0 ? 1 : 2]);
  }
  if (expression.kind != ast::Expression::Kind::Name || !isOptionWord(expression.token.text()))
    return constant(expression);
  const auto found = frame->entity->module->entities.find(expression.token.text());
  if (found != frame->entity->module->entities.end() &&
      (found->second.declaration->kind == ast::Declaration::Kind::Const ||
       found->second.declaration->kind == ast::Declaration::Kind::Param))
    if (Value own = constant(expression); own.as<Word>() || own.as<Layout>())
      return own;
  return Word{expression.token.text()};
}

/// The position of the word among `words`.
static size_t chooseWord(const ast::Expression &expression, const Value &value, ArrayRef<StringRef> words) {
  const auto *found = llvm::find(words, wordOf(value));
  if (found == words.end())
    Elaborator::expected(expression, fmt::format("one of `{}`", fmt::join(words, "`, `")), value);
  return found - words.begin();
}

void Elaborator::readSetOptions(Owner &set, ArrayRef<ast::Expression> named) {
  const auto options = namedValues(named, "a set", "option", {"count", "layout"});
  if (const ast::Expression *count = options.lookup("count"))
    set.count = constantInteger(*count, "`count`", {0, limits::kParticles});
  if (const ast::Expression *layout = options.lookup("layout"))
    set.layout = Owner::SetLayout(chooseWord(*layout, optionValue(*layout), {"aosoa", "soa", "aos"}));
}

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

/// One entry per axis, or a single one for every axis.
Shape Elaborator::constantVector(const ast::Expression &expression, StringRef what, Interval allowed) {
  const Value found = constant(expression);
  const auto *numbers = found.as<Tensor>();
  if (!numbers || !isInteger(numbers->type()) || numbers->shape.size() > 1 ||
      numbers->entries.size() > limits::kGridRank)
    expected(expression, "an integer, or a vector of up to 4", found);
  Shape result;
  for (const Operand &entry : numbers->entries)
    result.push_back(requireInRange(entry.constant, expression.where, what, allowed));
  return result;
}

void Elaborator::readGridOptions(Owner &grid, ArrayRef<ast::Expression> named) {
  const auto options =
      namedValues(named, "a grid", "option", {"shape", "origin", "boundary", "layout", "dim"});
  const ast::Expression *shape = options.lookup("shape");
  const ast::Expression *dim = options.lookup("dim");
  const ast::Expression *layout = options.lookup("layout");
  const Value tree = layout ? optionValue(*layout) : Word{"dense"};
  if (tree.as<Layout>())
    grid.levels = tree.as<Layout>()->levels;
  else if (wordOf(tree) != "dense" && wordOf(tree) != "sparse")
    expected(*layout, "`dense`, `sparse` or a tree such as `pointer(16).dense(8)`", tree);

  const bool isUnbounded = !grid.levels.empty() && grid.levels.front().kind == Level::Kind::Hash;
  if (const ast::Expression *boundary = options.lookup("boundary"))
    grid.boundary = Owner::Boundary(
        chooseWord(*boundary, optionValue(*boundary), {"error", "periodic", "clamp", "zero"}));
  for (const StringRef option : {"shape", "origin", "boundary"})
    if (isUnbounded && options.contains(option) &&
        (option != "boundary" || grid.boundary != Owner::Boundary::Error))
      throw Problem(options.lookup(option)->where, Diag::UnboundedGrid, option);
  if (!(isUnbounded ? dim : shape))
    throw builder.problem(Diag::MissingShape);

  if (shape)
    grid.shape = constantVector(*shape, "`shape`", {1, 2 * limits::kGridIndex});
  const size_t rank = dim ? constantInteger(*dim, "`dim`", {1, limits::kGridRank}) : grid.shape.size();
  const auto perAxis = [&](Shape values, const ast::Expression &option) {
    if (values.size() != 1 && values.size() != rank)
      expected(option, describe(TensorType{Type::AnyInt, {int64_t(rank)}}), Tensor::vectorOf(values));
    return values.size() == rank ? values : Shape(rank, values.front());
  };
  grid.origin.assign(rank, 0);
  if (const ast::Expression *origin = options.lookup("origin"))
    grid.origin =
        perAxis(constantVector(*origin, "`origin`", {-limits::kGridIndex, limits::kGridIndex}), *origin);
  if (wordOf(tree) == "sparse")
    grid.levels = defaultSparseTree(rank);
  if (layout)
    checkTree(grid, layout->where);
  if (shape) {
    grid.shape = perAxis(grid.shape, *shape);
    checkExtent(grid, shape->where);
  }
}

void Elaborator::declareField(Owner &owner, const ast::Member &member) {
  const StringRef name = member.name.text();
  if (name == "id" || name == "index" || name == "shape")
    throw Problem(member.name.where, Diag::ReservedField, name);
  Variable field{Variable::Kind::Field, fmt::format("{}.{}", owner.name, name), member.name.where,
                 type(*member.type), &owner};
  if (member.value && frame->entity->declaration->kind == ast::Declaration::Kind::Grid)
    throw Problem(member.value->where, Diag::GridFieldValue);
  if (member.value)
    field.initial = initialEntries(constant(*member.value), member.value->where, field.type);
  owner.fields.push_back(&addState(std::move(field)));
  observe(member.name.where, member.name.where, owner.fields.back());
}

Value Elaborator::declareOwner(const Entity &entity) {
  const ast::Declaration &declaration = *entity.declaration;
  Owner &owner = program.owners.emplace_back(Owner{entity.qualifiedName(), declaration.where});
  const auto attempt = [&](llvm::function_ref<void()> part) {
    try {
      part();
    } catch (const Problem &problem) {
      report(problem);
    }
  };
  if (declaration.kind == ast::Declaration::Kind::Grid)
    attempt([&] { readGridOptions(owner, declaration.options); });
  else
    attempt([&] { readSetOptions(owner, declaration.options); });
  for (const ast::Member &member : declaration.members)
    attempt([&] { declareField(owner, member); });
  if (frame->hasErrors)
    throw Problem::alreadyReported();
  return &owner;
}

} // namespace mote::frontend
