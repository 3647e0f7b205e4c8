// Built-in functions of sets, grids and loops.
#include "compiler/frontend/sema/Builtins.h"

#include "compiler/frontend/support/Limits.h"
#include <numbers>

namespace mote::frontend {
namespace {

using Kind = Statement::Kind;

const Owner &set(const BuiltinCall &call) {
  const Value found = call.elaborator.value(call.positional.front());
  if (!found.asOwner() || found.asOwner()->isGrid())
    call.expected(0, "a set of particles", found);
  return *found.asOwner();
}

Element requireElement(const BuiltinCall &call, const Value &found, bool isCell) {
  if (!found.as<Element>() || found.as<Element>()->owner->isGrid() != isCell)
    call.expected(0, isCell ? "a cell" : "a particle", found);
  return *found.as<Element>();
}

Tensor exists(Builder &builder, const Element &element) {
  return Operand(builder.define(builder.add(Kind::Exists, *element.owner, element.indices), Type::Bool));
}

Value len(const BuiltinCall &call) {
  Builder &builder = call.builder;
  const Value found = call.elaborator.value(call.positional.front());
  const Owner *owner = found.asField() ? found.asField()->owner : found.asOwner();
  if (owner && !owner->isGrid())
    return Tensor(
        builder.cast(builder.define(builder.add(Kind::Count, *owner), Type::I64), owner->indexType));
  if (owner && owner->shape.size() == 1)
    return Tensor(call.elaborator.shapeOf(*owner).entries.front());
  if (!found.as<Tensor>() || found.as<Tensor>()->isScalar())
    call.expected(0, "a set, a tensor or a 1-D grid", found);
  return Tensor(integer(found.as<Tensor>()->shape.front()));
}

Value has(const BuiltinCall &call) {
  return exists(call.builder, call.elaborator.elementAt(set(call), call.positional.drop_front()));
}

Value isActive(const BuiltinCall &call) {
  const Value found = call.elaborator.uncheckedElement(call.positional.front());
  return exists(call.builder, requireElement(call, found, /*isCell=*/true));
}

template <bool isCell>
Value removeElement(const BuiltinCall &call) {
  const Element element = requireElement(call, call.elaborator.value(call.positional.front()), isCell);
  call.elaborator.checkStillThere(element);
  call.builder.add(Kind::Remove, *element.owner, element.indices);
  return Nothing{};
}

Value emit(const BuiltinCall &call) {
  Builder &builder = call.builder;
  const Owner &owner = set(call);
  std::vector<llvm::StringRef> names;
  for (const Variable *field : owner.fields)
    names.push_back(shortName(*field));
  namedValues(call.named, describe(&owner), "field", names);
  llvm::DenseMap<const Variable *, Operands> given;
  for (const ast::Expression &argument : call.named) {
    const Variable &field = call.elaborator.fieldOf(owner, argument.token.where);
    const auto place = builder.at(argument.where);
    given[&field] = convert(builder, call.elaborator.tensor(argument.operands.front()), field.type).entries;
  }
  Operands values;
  for (const Variable *field : owner.fields) {
    if (given.contains(field))
      values.append(given.at(field));
    else if (field->initial.empty())
      values.append(entryCount(field->type.shape), zero(field->type.scalar));
    else
      values.append(field->initial.begin(), field->initial.end());
  }
  Statement &statement = builder.add(Kind::Emit, owner, values);
  if (call.elaborator.inParallelLoop())
    return Nothing{};
  return Tensor(builder.define(statement, owner.indexType));
}

Value clear(const BuiltinCall &call) {
  const Value found = call.elaborator.value(call.positional.front());
  const Owner *grid = found.asField() ? found.asField()->owner : found.asOwner();
  if (!grid || !grid->isGrid())
    call.expected(0, "a grid, or a field of one", found);
  call.requireSerial();
  call.builder.add(Kind::Clear, *grid).variable = found.asField();
  return Nothing{};
}

Value resize(const BuiltinCall &call) {
  Builder &builder = call.builder;
  const Value found = call.elaborator.value(call.positional.front());
  const Owner *grid = found.asOwner();
  if (!grid || grid->shape.empty())
    call.expected(0, "a grid that has a `shape`", found);
  call.requireSerial();
  const auto perAxis = [&](const ast::Expression &argument) {
    const auto place = builder.at(argument.where);
    return convert(builder, call.elaborator.tensor(argument), {Type::I64, {int64_t(grid->rank())}}).entries;
  };
  const Operands shape = perAxis(call.positional.back());
  const ast::Expression *origin = namedValues(call.named, "`resize`", "option", {"origin"}).lookup("origin");
  Operands operands =
      origin
          ? perAxis(*origin)
          : convert(builder, call.elaborator.originOf(*grid), {Type::I64, {int64_t(grid->rank())}}).entries;
  operands.append(shape);
  builder.add(Kind::Resize, *grid, operands);
  call.elaborator.noteResized(*grid);
  return Nothing{};
}

/// By Box and Muller's transform.
Value drawNormal(const BuiltinCall &call) {
  using enum Operator;
  Builder &builder = call.builder;
  return generate(builder, call.shape(), [&](int64_t) {
    const Operand aboveZero = builder.apply(Subtract, integer(1), call.elaborator.drawRandom());
    const Operand radius =
        builder.apply(Sqrt, builder.apply(Multiply, integer(-2), builder.apply(Log, aboveZero)));
    const Operand angle =
        builder.apply(Multiply, floating(2 * std::numbers::pi), call.elaborator.drawRandom());
    return builder.apply(Multiply, radius, builder.apply(Cos, angle));
  });
}

Value drawRandom(const BuiltinCall &call) {
  return generate(call.builder, call.shape(), [&](int64_t) { return call.elaborator.drawRandom(); });
}

Value box(const BuiltinCall &call) {
  std::vector<Tensor> bounds = call.tensors();
  for (const auto [position, bound] : llvm::enumerate(bounds))
    if (!isInteger(bound.type()) || bound.shape.size() > 1)
      call.expected(position, "a vector of integers", bound);
  if (bounds.size() == 1)
    bounds.insert(bounds.begin(), Tensor(integer(0)));
  const auto stretched = [&](size_t which) {
    return zipEntries(call.builder, bounds, [&](llvm::ArrayRef<Operand> pair) { return pair[which]; });
  };
  return Box{stretched(0), stretched(1)};
}

Value near(const BuiltinCall &call) {
  Builder &builder = call.builder;
  const Value found = call.elaborator.value(call.positional.front());
  const Variable *positions = found.asField();
  if (!positions || positions->owner->isGrid() || !isFloat(positions->type.scalar) ||
      positions->type.shape.size() > 1 || entryCount(positions->type.shape) > 3)
    call.expected(0, "a set's field of 1 to 3 floats, such as `fluid.x`", found);
  const auto inFieldsWidth = [&](const ast::Expression &argument, const Shape &shape) {
    const auto place = builder.at(argument.where);
    const Type type = positions->type.scalar;
    const Tensor numbers = mapEntries(builder, call.elaborator.tensor(argument), [&](Operand entry) {
      return isFloat(entry.type()) ? builder.cast(entry, type) : entry;
    });
    return convert(builder, numbers, {type, shape}).entries;
  };
  Search search{positions, inFieldsWidth(call.positional[1], positions->type.shape),
                inFieldsWidth(call.positional[2], {}).front()};
  if (const ast::Expression *period =
          namedValues(call.named, "`near`", "option", {"period"}).lookup("period"))
    search.period = inFieldsWidth(*period, positions->type.shape);
  return search;
}

constexpr Builtin kFunctions[] = {
    {"len", 1, 1, len},
    {"has", 2, 2, has},
    {"is_active", 1, 1, isActive},
    {"remove", 1, 1, removeElement</*isCell=*/false>},
    {"deactivate", 1, 1, removeElement</*isCell=*/true>},
    {"emit", 1, 1, emit, /*takesNamedArguments=*/true},
    {"clear", 1, 1, clear},
    {"resize", 2, 2, resize, /*takesNamedArguments=*/true},
    {"randn", 0, limits::kTensorRank, drawNormal},
    {"random", 0, limits::kTensorRank, drawRandom},
    {"box", 1, 2, box},
    {"near", 3, 3, near, /*takesNamedArguments=*/true},
};

} // namespace

llvm::ArrayRef<Builtin> stateBuiltins() { return kFunctions; }

} // namespace mote::frontend
