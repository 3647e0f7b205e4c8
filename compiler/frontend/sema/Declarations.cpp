// Top-level constants, types and variables.
#include "compiler/frontend/sema/Elaborator.h"

#include "compiler/frontend/support/Limits.h"
#include "compiler/frontend/syntax/Parser.h"

namespace mote::frontend {

using DeclarationKind = ast::Declaration::Kind;

llvm::SaveAndRestore<unsigned> Elaborator::descend() {
  builder.spend(1);
  if (depth >= limits::kCheckingDepth)
    throw Refusal{builder.problem(Diag::NestedTooDeeply, limits::kCheckingDepth)};
  return {depth, depth + 1};
}

/// Runs `check` as if nothing else were being checked, and reports its error.
void Elaborator::inTopLevel(const Entity &entity, llvm::function_ref<void()> check) {
  Frame top{&entity};
  Block discarded;
  const llvm::SaveAndRestore inFrame(frame, &top);
  const llvm::SaveAndRestore<ParallelLoop *> serial(parallel, nullptr);
  const auto restore = builder.saveCursor();
  builder.cursor = {.block = &discarded, .where = entity.declaration->where, .real = entity.module->real};
  try {
    const auto deeper = descend();
    check();
  } catch (const Problem &problem) {
    diagnostics.report(problem);
  }
}

const Value &Elaborator::resolve(Entity &entity, Location use) {
  if (entity.state == Entity::State::Checking) {
    const bool isKernel = entity.declaration->kind == DeclarationKind::Kernel;
    throw Problem(use, isKernel ? Diag::Recursion : Diag::DependsOnItself, entity.declaration->name);
  }
  if (entity.state == Entity::State::Waiting) {
    entity.state = Entity::State::Checking;
    entity.value = Poison{};
    inTopLevel(entity, [&] { entity.value = declare(entity); });
    entity.state = Entity::State::Checked;
    observe(entity.declaration->where, entity.declaration->where, entity.value);
  }
  return entity.value;
}

static void checkMembers(const ast::Declaration &declaration) {
  if (declaration.members.size() > limits::kMembers)
    throw Problem(declaration.where, Diag::TooMany, "a declaration", limits::kMembers,
                  "fields, parameters or constants");
  llvm::StringSet<> names;
  for (const ast::Member &member : declaration.members)
    if (!names.insert(member.name.text()).second)
      throw Problem(member.name.where, Diag::Redeclared, member.name.text());
}

Value Elaborator::declare(const Entity &entity) {
  const ast::Declaration &declaration = *entity.declaration;
  checkMembers(declaration);
  switch (declaration.kind) {
  case DeclarationKind::Param:
    return declareParam(entity);
  case DeclarationKind::Const:
    return declareConstant(*declaration.value, declaration.type.get());
  case DeclarationKind::Let:
    return constantOrFormula(*declaration.value, declaration.type.get());
  case DeclarationKind::Var:
    return declareGlobal(entity);
  case DeclarationKind::Type: {
    const TensorType aliased = type(*declaration.value);
    if (declaration.name != "real")
      return aliased;
    if (!isFloat(aliased.scalar) || !aliased.shape.empty())
      expected(*declaration.value, "`f32` or `f64`", aliased);
    entity.module->real = settings.realOr(aliased.scalar);
    return TensorType{entity.module->real};
  }
  case DeclarationKind::Enum:
    return Enumeration{&entity};
  case DeclarationKind::Particles:
  case DeclarationKind::Grid:
    return declareOwner(entity);
  case DeclarationKind::Kernel:
    return declareKernel(entity);
  case DeclarationKind::Function:
    checkRule(entity);
    return Function{&entity};
  case DeclarationKind::Import:
    return declareImport(entity);
  }
}

TensorType Elaborator::type(const ast::Expression &expression) {
  const Value found = value(expression);
  if (found.as<Enumeration>())
    return {Type::I32};
  if (!found.as<TensorType>())
    expected(expression, "a type", found);
  return *found.as<TensorType>();
}

static const Tensor &numbersIn(const Value &value, Location where) {
  if (!value.as<Tensor>())
    throw Problem(where, Diag::Expected, "a number or tensor", describe(value));
  return *value.as<Tensor>();
}

Value Elaborator::declareConstant(const ast::Expression &value, const ast::Expression *stated) {
  Value result = constant(value);
  if (!stated)
    return result;
  const auto place = builder.at(value.where);
  return convert(builder, numbersIn(result, value.where), type(*stated));
}

std::optional<std::pair<Value, Location>> Elaborator::definedValue(const Entity &entity, bool isString) {
  const auto found = definitions.find(entity.qualifiedName());
  if (found == definitions.end())
    return entity.given;
  found->second.isUsed = true;
  const Location text = found->second.text;
  // A shell takes the quotes away, so a string need not have them.
  if (isString && !text.text().starts_with('"'))
    return {{text.text().str(), text}};
  const std::optional<ast::Expression> expression = Parser::parseExpression(text, diagnostics);
  if (!expression)
    throw Problem::alreadyReported();
  return {{constant(*expression), text}};
}

/// What a `param` with this default may be given.
static std::string kindOf(const Value &value) {
  const std::optional<TensorType> numbers = typeOfNumbers(value);
  if (!numbers)
    return value.as<Word>() || value.as<Layout>() ? "a layout or boundary" : describe(value);
  const Type type = numbers->scalar;
  if (numbers->shape.empty())
    return isFloat(type) ? "a float" : isInteger(type) ? "an integer" : "`true` or `false`";
  return fmt::format("a {}-D tensor of {}", numbers->shape.size(),
                     isFloat(type)     ? "floats"
                     : isInteger(type) ? "integers"
                                       : "`bool`");
}

Value Elaborator::declareParam(const Entity &entity) {
  const ast::Declaration &declaration = *entity.declaration;
  // A module's default may follow from another of its params, which may have been given a formula.
  Value byDefault = entity.module->importer ? constantOrFormula(*declaration.value, declaration.type.get())
                                            : declareConstant(*declaration.value, declaration.type.get());
  std::optional<std::pair<Value, Location>> given =
      definedValue(entity, byDefault.as<std::string>() != nullptr);
  if (!given)
    return byDefault;

  auto &[replacement, where] = *given;
  const auto place = builder.at(where);
  const std::optional<TensorType> model = typeOfNumbers(byDefault), numbers = typeOfNumbers(replacement);
  const auto convertTo = [&](const TensorType &type) {
    if (auto *formula = replacement.as<Formula>()) {
      convert(builder, workOut(*formula), type);
      formula->type = type;
    } else {
      replacement = convert(builder, *replacement.as<Tensor>(), type);
    }
  };
  if (model && numbers && declaration.type)
    convertTo(*model);
  else if (model && numbers && isFloat(model->scalar) && isInteger(numbers->scalar))
    convertTo({Type::AnyFloat, numbers->shape});
  if (kindOf(replacement) != kindOf(byDefault))
    throw Problem(where, Diag::WrongKindOfValue, entity.qualifiedName(), kindOf(byDefault),
                  kindOf(replacement))
        .note(declaration.where, Diag::DeclaredHere, declaration.name);
  return replacement;
}

std::vector<Constant> Elaborator::initialEntries(const Value &value, Location where, const TensorType &type) {
  const auto place = builder.at(where);
  std::vector<Constant> entries;
  for (const Operand &entry : convert(builder, numbersIn(value, where), type).entries)
    entries.push_back(entry.constant);
  return entries;
}

const Variable &Elaborator::addState(Variable variable) {
  stateEntries += entryCount(variable.type.shape);
  if (stateEntries > limits::kStateEntries)
    throw Refusal{Problem(variable.where, Diag::TooMany, "a program", limits::kStateEntries,
                          "entries in its fields and globals; use a grid for more")};
  return program.variables.emplace_back(std::move(variable));
}

Value Elaborator::declareGlobal(const Entity &entity) {
  const ast::Declaration &declaration = *entity.declaration;
  Variable global{Variable::Kind::Global, entity.qualifiedName(), declaration.where};
  if (declaration.type)
    global.type = type(*declaration.type);
  if (declaration.value) {
    const Location where = declaration.value->where;
    const Value first = constant(*declaration.value);
    if (!declaration.type) {
      // A cast such as `f64(0)` gives the variable its type, though the constant has lost it.
      const Tensor typed = tensor(*declaration.value);
      global.type = {builder.sized(typed.type(), {}), typed.shape};
    }
    global.initial = initialEntries(first, where, global.type);
  }
  if (const auto given = definedValue(entity, /*isString=*/false))
    global.initial = initialEntries(given->first, given->second, global.type);
  return Place(addState(std::move(global)));
}

} // namespace mote::frontend
