// `gradient`, `tangent` and `derivative`, and the `.grad` and `.tangent` of a field.
#include "compiler/frontend/sema/Builtins.h"
#include "compiler/frontend/sema/Elaborator.h"
#include "runtime/abi/Description.h"

#include <fmt/format.h>

namespace mote::frontend {

using ast::Expression;
using llvm::StringRef;
using Kind = Statement::Kind;

/// The global or field that a value names a part of, or null.
static const Variable *stateOf(const Value &value) {
  const Variable *variable = value.as<Place>() ? value.as<Place>()->getVariable() : value.asField();
  return variable && variable->kind != Variable::Kind::Local ? variable : nullptr;
}

static bool mayHavePartners(const Variable *variable) {
  return variable && !variable->partnerOf && isFloat(variable->type.scalar);
}

const Variable &Elaborator::partnerOf(const Variable &variable, StringRef suffix) {
  const std::string name = variable.name + suffix.str();
  const Variable *&partner = partners[name];
  if (partner)
    return *partner;
  partner = &addState({.kind = variable.kind,
                       .name = name,
                       .where = variable.where,
                       .type = variable.type,
                       .owner = variable.owner,
                       .hidden = suffix == abi::kRunningGradSuffix || suffix == abi::kRunningTangentSuffix,
                       .partnerOf = &variable});
  for (Owner &owner : program.owners)
    if (&owner == variable.owner && !partner->hidden)
      owner.fields.push_back(partner);
  return *partner;
}

std::optional<Value> Elaborator::partnerMember(const Value &base, Location name) {
  const std::string suffix = "." + name.text().str();
  const Variable *variable = stateOf(base);
  if (!mayHavePartners(variable) || (suffix != abi::kGradSuffix && suffix != abi::kTangentSuffix))
    return std::nullopt;
  const Variable &partner = partnerOf(*variable, suffix != ruleSuffix         ? suffix.c_str()
                                                 : suffix == abi::kGradSuffix ? abi::kRunningGradSuffix
                                                                              : abi::kRunningTangentSuffix);
  if (!partner.hidden)
    partnerUses.try_emplace(&partner, name);
  return mention(name, variable->where, base.asField() ? Value(&partner) : base.as<Place>()->in(partner));
}

Problem Elaborator::unknownMember(const Value &base, Location name) const {
  Problem problem(name, Diag::UnknownMember, describe(base), "member", name.text());
  const std::array<StringRef, 2> members{"grad", "tangent"};
  if (mayHavePartners(stateOf(base)))
    problem.suggest(name.text(), members);
  else if (llvm::is_contained(members, name.text()))
    problem.note(name, Diag::OnlyStateHasPartners, name.text());
  return problem;
}

void Elaborator::reportUnsetPartners() {
  // A kernel with an error has not said what it sets.
  if (diagnostics.errorCount() > 0)
    return;
  for (const auto &[partner, use] : partnerUses)
    if (use)
      diagnostics.report(
          Problem(*use, Diag::PartnerNeverSet, partner->name, partner->partnerOf->name,
                  StringRef(partner->name).ends_with(abi::kGradSuffix) ? "gradient" : "tangent"));
}

std::vector<const Variable *> Elaborator::differentiatedFields(const Expression *list, StringRef suffix) {
  std::vector<const Variable *> fields;
  if (!list)
    return fields;
  const bool isMany = list->kind == Expression::Kind::List || list->kind == Expression::Kind::Tuple;
  for (const Expression &item : isMany ? llvm::ArrayRef(list->operands) : llvm::ArrayRef(*list)) {
    const Value found = reference(item);
    const Variable *field = stateOf(found);
    const bool isWhole = item.kind == Expression::Kind::Name || (item.kind == Expression::Kind::Member &&
                                                                 field && (found.asField() || !field->owner));
    if (!mayHavePartners(field) || !isWhole) {
      Problem problem(item.where, Diag::NotDifferentiable,
                      suffix == abi::kGradSuffix ? "gradient" : "tangent",
                      field && !isWhole ? "a part of one" : fmt::format("`{}`", item.where.text()));
      if (found.as<Formula>())
        problem.note(item.where, Diag::FormulaHasNoState);
      else if (found.as<Tensor>() && found.as<Tensor>()->isConstant() &&
               (item.kind == Expression::Kind::Name || item.kind == Expression::Kind::Member))
        problem.note(item.where, Diag::MakeItVar, item.where.text());
      throw problem;
    }
    if (llvm::is_contained(fields, field))
      throw Problem(item.where, Diag::GivenTwice, item.where.text());
    partnerUses[&partnerOf(*fields.emplace_back(field), suffix)].reset();
  }
  return fields;
}

Value Elaborator::declareDerivedKernel(const Entity &entity) {
  const Expression &expression = *entity.declaration->value;
  const StringRef mode =
      expression.kind == Expression::Kind::Call ? expression.operands.front().where.text() : "";
  if (mode != "gradient" && mode != "tangent")
    throw Problem(expression.where, Diag::Expected, "`gradient(...)` or `tangent(...)`",
                  fmt::format("`{}`", mode.empty() ? expression.where.text() : mode));
  program.hasDerivatives = true;
  const bool isReverse = mode == "gradient";
  const auto place = builder.at(expression.where);
  const BuiltinCall call(*this, expression);
  call.requireCount(1, 1);
  const Value found = value(call.positional.front());
  if (!found.as<const Kernel *>())
    call.expected(0, "a kernel", found);
  const Kernel &primal = **found.as<const Kernel *>();

  const std::array<StringRef, 3> names{"wrt", "of", "memory"};
  const auto options = namedValues(call.named, fmt::format("`{}`", mode), "option",
                                   llvm::ArrayRef(names).drop_back(!isReverse));
  const StringRef suffix = isReverse ? abi::kGradSuffix : abi::kTangentSuffix;
  Differentiation asked{isReverse, differentiatedFields(options.lookup("wrt"), suffix),
                        differentiatedFields(options.lookup("of"), suffix)};
  if (asked.wrt.empty())
    throw builder.problem(Diag::MissingArgument, mode, "wrt");
  if (const Expression *memory = options.lookup("memory")) {
    const Value bytes = constant(*memory);
    const auto *number = bytes.as<Tensor>();
    if (number && number->isScalar() && number->type() != Type::Bool)
      asked.memory = builder.cast(number->entries.front(), Type::F64).constant.number;
    if (!(asked.memory >= 1) || std::isinf(*asked.memory))
      throw Problem(memory->where, Diag::Expected, "a finite number of bytes above zero",
                    asked.memory ? fmt::to_string(*asked.memory) : describe(bytes));
  }
  const auto isFloatTensor = [](const TensorType &type) { return isFloat(type.scalar); };
  const bool hasOutput = isReverse ? primal.results.size() == 1 && isFloatTensor(primal.resultTypes.front())
                                   : llvm::any_of(primal.resultTypes, isFloatTensor);
  if (!hasOutput && asked.of.empty())
    throw builder.problem(Diag::NothingToDifferentiate, primal.name);

  Kernel &kernel = program.kernels.emplace_back(
      Kernel{entity.qualifiedName(), entity.declaration->where, primal.parameters, primal.resultTypes});
  for (const Parameter &parameter : kernel.parameters)
    for (const Operand &entry : unknownArgument(parameter.type).entries)
      kernel.arguments.push_back(entry.temporary);
  if (!isReverse)
    llvm::copy_if(primal.resultTypes, std::back_inserter(kernel.resultTypes), isFloatTensor);
  builder.cursor.block = &kernel.body;
  Statement &outer = builder.add(Kind::Differentiate);
  outer.differentiation = &program.differentiations.emplace_back(std::move(asked));
  builder.cursor.block = &outer.body;
  Statement &inner = builder.add(Kind::Call, Operands(kernel.arguments.begin(), kernel.arguments.end()));
  inner.callee = &primal;
  for (const auto [number, type] : llvm::enumerate(kernel.resultTypes))
    for (int64_t entry = 0; entry < entryCount(type.shape); ++entry) {
      kernel.results.push_back(builder.define(outer, type.scalar));
      if (number < primal.resultTypes.size())
        outer.yielded.emplace_back(builder.define(inner, type.scalar));
    }
  const Callee callee = callees.at(&primal);
  callees[&kernel] = {callee.declaration, callee.nesting + 1};
  return &kernel;
}

Tensor Elaborator::derivative(const BuiltinCall &call) {
  program.hasDerivatives = true;
  const Value found = value(call.positional.front());
  if (!found.as<Function>())
    call.expected(0, "a `fn`", found);
  const Entity &function = *found.as<Function>()->entity;
  Arguments arguments = matchArguments(call.expression, 1, function.declaration->members);
  auto &[first, where] = arguments.front().value();
  const auto floats = [&](const Value &value, Location place) {
    const auto *numbers = value.as<Tensor>();
    if (!numbers || numbers->type() == Type::Bool)
      throw Problem(place, Diag::Expected, "a number or tensor to differentiate", describe(value));
    const Type type = builder.sized(std::max(numbers->type(), Type::AnyFloat), {});
    return convert(builder, *numbers, {type, numbers->shape});
  };
  const Tensor at = floats(first, where);

  Statement &statement = builder.add(Kind::Derivative, at.entries);
  const Tensor result = [&] {
    const auto restore = builder.saveCursor();
    builder.enter(statement.body);
    first = mapEntries(builder, at, [&](Operand entry) {
      return statement.parameters.emplace_back(
          &program.temporaries.emplace_back(Temporary{entry.type(), &statement}));
    });
    return floats(inlineCall(function, std::move(arguments)), call.positional.front().where);
  }();
  requireStateless(statement.body, "a function that `derivative` takes");
  statement.yielded.assign(result.entries.begin(), result.entries.end());
  Shape shape = result.shape;
  shape.append(at.shape);
  return generate(builder, shape,
                  [&](int64_t) { return builder.define(statement, std::max(at.type(), result.type())); });
}

} // namespace mote::frontend
