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

size_t Elaborator::chooseWord(const ast::Expression &expression, ArrayRef<StringRef> words) {
  const Value value = optionValue(expression);
  const auto *found = llvm::find(words, wordOf(value));
  if (found == words.end())
    expected(expression, fmt::format("one of `{}`", fmt::join(words, "`, `")), value);
  return found - words.begin();
}

void Elaborator::readSetOptions(Owner &set, ArrayRef<ast::Expression> named) {
  const auto options = namedValues(named, "a set", "option", {"count", "ids", "layout", "position"});
  if (const ast::Expression *ids = options.lookup("ids")) {
    const TensorType wanted = type(*ids);
    if (!wanted.shape.empty() || !isInteger(wanted.scalar))
      expected(*ids, "`i32` or `i64`", wanted);
    set.indexType = wanted.scalar;
  }
  if (const ast::Expression *count = options.lookup("count")) {
    set.count = constantInteger(*count, "`count`", {0, limits::kParticlesWithWideIds});
    if (set.count > limits::kParticles && set.indexType == Type::I32)
      throw Problem(count->where, Diag::NeedsWideIds, set.count);
  }
  if (const ast::Expression *layout = options.lookup("layout"))
    set.layout = Owner::SetLayout(chooseWord(*layout, {"aosoa", "soa", "aos"}));
}

void Elaborator::readPosition(Owner &set, const ast::Expression &name) {
  if (name.kind != ast::Expression::Kind::Name)
    throw Problem(name.where, Diag::Expected, "a field's name", "an expression");
  const Variable &field = fieldOf(set, name.where);
  if (field.type.scalar == Type::Bool || field.type.shape.size() > 1 || entryCount(field.type.shape) > 3)
    expected(name, "a field of 1 to 3 numbers", Place(field));
  set.position = name.token.text();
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
  for (const ast::Expression &option : declaration.options)
    if (!frame->hasErrors && option.token.text() == "position")
      attempt([&] { readPosition(owner, option.operands.front()); });
  if (frame->hasErrors)
    throw Problem::alreadyReported();
  return &owner;
}

} // namespace mote::frontend
