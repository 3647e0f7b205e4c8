// `a.b` and `a[i]`.
#include "compiler/frontend/sema/Elaborator.h"

#include "compiler/frontend/support/Limits.h"

namespace mote::frontend {

using ast::Expression;
using llvm::StringRef;

/// A search for a member compares this many names in one compile-time step.
static constexpr size_t kNamesPerStep = 8;

void Elaborator::checkStillThere(const Element &element) {
  if (element.mayBeGone)
    builder.add(Statement::Kind::CheckIndex, *element.owner, element.indices);
}

/// The index of the cell that the element stands for, which a boundary may have moved.
Tensor Elaborator::wrappedIndex(const Element &element) {
  const Owner &grid = *element.owner;
  const Tensor written = Tensor::vectorOf(element.indices);
  const bool isVisited =
      parallel && parallel->statement->owner == &grid &&
      llvm::all_of_zip(element.indices, parallel->statement->results,
                       [](const Operand &index, Temporary *axis) { return index.temporary == axis; });
  if (isVisited || grid.boundary == Owner::Boundary::Error || grid.boundary == Owner::Boundary::Zero)
    return written;
  return generate(builder, written.shape, [&](int64_t axis) {
    const Operand low = integer(grid.origin[axis]);
    const Operand high = integer(grid.origin[axis] + grid.shape[axis] - 1);
    if (grid.boundary == Owner::Boundary::Clamp)
      return builder.apply(Operator::Min, builder.apply(Operator::Max, written.entries[axis], low), high);
    const Operand offset = builder.apply(Operator::Subtract, written.entries[axis], low);
    return builder.apply(Operator::Add, builder.apply(Operator::Modulo, offset, integer(grid.shape[axis])),
                         low);
  });
}

const Variable &Elaborator::fieldOf(const Owner &owner, Location name) {
  builder.spend(owner.fields.size() / kNamesPerStep);
  std::vector<StringRef> names;
  for (const Variable *field : owner.fields)
    if (names.emplace_back(shortName(*field)) == name.text()) {
      observe(name, field->where, field);
      return *field;
    }
  throw Problem(name, Diag::UnknownMember, describe(&owner), "field", name.text())
      .suggest(name.text(), names);
}

Value Elaborator::memberOf(const Element &element, Location name) {
  if (name.text() == "id" && !element.owner->isGrid())
    return mention(name, {}, Tensor(element.indices.front()));
  if (name.text() == "index" && element.owner->isGrid())
    return mention(name, {}, wrappedIndex(element));
  const Variable &field = fieldOf(*element.owner, name);
  checkStillThere(element);
  return Place(field, element.indices);
}

Value Elaborator::enumConstant(const ast::Declaration &enumeration, Location name) {
  builder.spend(enumeration.members.size() / kNamesPerStep);
  std::vector<StringRef> names;
  for (const ast::Member &member : enumeration.members)
    if (names.emplace_back(member.name.text()) == name.text())
      return mention(name, member.name.where, Tensor(integer(int64_t(names.size()) - 1)));
  throw Problem(name, Diag::UnknownMember, fmt::format("`{}`", enumeration.name), "constant", name.text())
      .suggest(name.text(), names);
}

static std::optional<Shape> shapeOf(const Value &value) {
  if (const auto *place = value.as<Place>())
    return place->type().shape;
  if (const auto *tensor = value.as<Tensor>())
    return tensor->shape;
  const Owner *owner = value.asField() ? value.asField()->owner : value.asOwner();
  return owner ? std::optional(owner->shape) : std::nullopt;
}

Value Elaborator::member(const Expression &expression) {
  const Value base = reference(expression.operands.front());
  const Location name = expression.token.where;
  if (const auto *element = base.as<Element>())
    return memberOf(*element, name);
  if (const std::optional<Shape> shape = shapeOf(base); name.text() == "shape" && shape && !shape->empty())
    return mention(name, {}, Tensor::vectorOf(*shape));
  if (const Owner *owner = base.asOwner())
    return &fieldOf(*owner, name);
  if (const auto *enumeration = base.as<Enumeration>())
    return enumConstant(*enumeration->entity->declaration, name);
  if (const auto *layout = base.as<Layout>())
    return Word{name.text(), layout->levels};
  if (!base.as<Module *>())
    throw Problem(name, Diag::UnknownMember, describe(base), "member", name.text());

  Module &module = **base.as<Module *>();
  const auto found = module.entities.find(name.text());
  if (found == module.entities.end())
    throw Problem(name, Diag::UnknownMember, fmt::format("`{}`", module.source->name), "declaration",
                  name.text())
        .suggest(name.text(), llvm::to_vector(module.entities.keys()));
  return mention(name, found->second.declaration->where, resolve(found->second, name));
}

Tensor Elaborator::integers(const Expression &expression) {
  Tensor numbers = tensor(expression);
  if (!isInteger(numbers.type()) || numbers.shape.size() > 1)
    expected(expression, "an integer index", numbers);
  return numbers;
}

static std::string countIndices(size_t count) {
  return fmt::format("{} {}", count, count == 1 ? "index" : "indices");
}

Element Elaborator::elementAt(const Owner &owner, llvm::ArrayRef<Expression> indices) {
  Element element{&owner};
  for (const Expression &index : indices)
    for (const Operand &entry : integers(index).entries)
      element.indices.push_back(builder.index(entry));
  if (element.indices.size() != owner.rank())
    throw builder.problem(Diag::IndexCount, describe(&owner), countIndices(owner.rank()),
                          element.indices.size());
  return element;
}

Value Elaborator::uncheckedElement(const Expression &expression) {
  const auto place = builder.at(expression.where);
  return expression.kind == Expression::Kind::Index ? read(index(expression, /*checksElement=*/false))
                                                    : value(expression);
}

Value Elaborator::index(const Expression &expression, bool checksElement) {
  Value base = reference(expression.operands.front());
  const llvm::ArrayRef<Expression> indices = llvm::ArrayRef(expression.operands).drop_front();
  if (base.as<Enumeration>())
    base = TensorType{Type::I32};
  if (const auto *entry = base.as<TensorType>()) {
    TensorType result{entry->scalar};
    for (const Expression &size : indices)
      result.shape.push_back(constantInteger(size, "a tensor's size", {1, limits::kTensorEntries}));
    result.shape.append(entry->shape);
    checkShape(builder, result.shape);
    return result;
  }
  const Variable *field = base.asField();
  if (const Owner *owner = field ? field->owner : base.asOwner()) {
    const Element element = elementAt(*owner, indices);
    if (checksElement)
      builder.add(Statement::Kind::CheckIndex, *owner, element.indices);
    return field ? Value(Place(*field, element.indices)) : element;
  }
  if (!base.as<Place>() && !base.as<Tensor>())
    expected(expression.operands.front(), "a tensor, set or grid", base);

  Place place = base.as<Place>() ? std::move(*base.as<Place>()) : Place(std::move(*base.as<Tensor>()));
  const TensorType whole = place.type();
  Operands subscripts;
  for (const Expression &index : indices)
    subscripts.append(integers(index).entries);
  if (subscripts.size() > whole.shape.size())
    throw builder.problem(Diag::IndexCount, describe(whole), countIndices(whole.shape.size()),
                          subscripts.size());
  for (const Operand &subscript : subscripts)
    place.subscript(builder, subscript);
  return place;
}

} // namespace mote::frontend
