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

const Variable &Elaborator::fieldOf(const Owner &owner, Location name, llvm::ArrayRef<StringRef> others) {
  builder.spend(owner.fields.size() / kNamesPerStep);
  std::vector<StringRef> names(others);
  for (const Variable *field : owner.fields)
    if (names.emplace_back(shortName(*field)) == name.text()) {
      observe(name, field->where, field);
      return *field;
    }
  throw Problem(name, Diag::UnknownMember, describe(&owner), "field", name.text())
      .suggest(name.text(), names);
}

static bool hasField(const Owner &owner, StringRef name) {
  return llvm::any_of(owner.fields, [&](const Variable *field) { return shortName(*field) == name; });
}

Value Elaborator::memberOf(const Element &element, Location name) {
  if (name.text() == "id" && !element.owner->isGrid())
    return mention(name, {}, Tensor(element.indices.front()));
  if (name.text() == "index" && element.owner->isGrid())
    return mention(name, {}, wrappedIndex(element));
  const Owner &owner = *element.owner;
  if (name.text() == "position" && owner.isGrid() && !hasField(owner, name.text()))
    return mention(name, {}, apply(builder, Operator::Multiply, wrappedIndex(element), spacingOf(owner)));
  const Variable &field =
      owner.isGrid() ? fieldOf(owner, name, {"index", "position"}) : fieldOf(owner, name, {"id"});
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

static Shape shapeOfTensor(const Value &value) {
  if (const auto *place = value.as<Place>())
    return place->type().shape;
  return typeOfNumbers(value).value_or(TensorType{}).shape;
}

Value Elaborator::member(const Expression &expression) {
  const Value base = reference(expression.operands.front());
  const Location name = expression.token.where;
  if (const auto *element = base.as<Element>())
    return memberOf(*element, name);
  if (std::optional<Value> partner = partnerMember(base, name))
    return std::move(*partner);
  if (const Shape shape = shapeOfTensor(base); name.text() == "shape" && !shape.empty())
    return mention(name, {}, Tensor::vectorOf(shape));
  const Owner *grid = base.asField() ? base.asField()->owner : base.asOwner();
  if (grid && grid->isGrid() && (base.asField() || !hasField(*grid, name.text())))
    if (const std::optional<Tensor> property = propertyOf(*grid, name.text()))
      return mention(name, {}, *property);
  if (const Owner *owner = base.asOwner())
    return owner->isGrid() ? &fieldOf(*owner, name, {"origin", "shape", "spacing"}) : &fieldOf(*owner, name);
  if (const auto *enumeration = base.as<Enumeration>())
    return enumConstant(*enumeration->entity->declaration, name);
  if (const auto *layout = base.as<Layout>())
    return Word{name.text(), layout->levels};
  if (!base.as<Module *>())
    throw unknownMember(base, name);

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
      element.indices.push_back(owner.indexType == Type::I64 ? builder.widen(entry, Type::I64)
                                                             : builder.index(entry));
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
  if (base.as<Formula>())
    base = read(base);
  if (!base.as<Place>() && !base.as<Tensor>())
    expected(expression.operands.front(), "a tensor, set or grid", base);
  return subscript(base.as<Place>() ? std::move(*base.as<Place>()) : Place(std::move(*base.as<Tensor>())),
                   indices);
}

Place Elaborator::subscript(Place place, llvm::ArrayRef<Expression> indices) {
  std::vector<std::variant<Operand, const Expression *>> parts;
  for (const Expression &index : indices) {
    if (index.kind == Expression::Kind::Slice)
      parts.emplace_back(&index);
    else
      llvm::append_range(parts, integers(index).entries);
  }
  const TensorType whole = place.type();
  if (parts.size() > whole.shape.size())
    throw builder.problem(Diag::IndexCount, describe(whole), countIndices(whole.shape.size()), parts.size());
  size_t slices = 0;
  for (const auto [part, size] : llvm::zip(parts, whole.shape)) {
    if (const auto *index = std::get_if<Operand>(&part)) {
      place.subscript(builder, *index, slices);
      continue;
    }
    const std::vector<Expression> &bounds = std::get<const Expression *>(part)->operands;
    const int64_t first = constantInteger(bounds[0], "the start of this slice", {0, size - 1});
    place.slice(slices++, first,
                bounds.size() > 1 ? constantInteger(bounds[1], "the end of this slice", {first + 1, size})
                                  : size);
  }
  return place;
}

} // namespace mote::frontend
