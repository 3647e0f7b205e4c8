// Functions and kernels, and calls of them.
#include "compiler/frontend/sema/Builtins.h"

#include "compiler/frontend/support/Limits.h"
#include "runtime/abi/Description.h"

namespace mote::frontend {

using ast::Expression;
using llvm::StringRef;

Value Elaborator::call(const Expression &expression) {
  const Value callee = value(expression.operands.front());
  if (const auto *function = callee.as<Function>())
    return inlineCall(*function->entity,
                      matchArguments(expression, 0, function->entity->declaration->members));
  if (const auto *kernel = callee.as<const Kernel *>())
    return callKernel(**kernel, expression);
  return callBuiltin(*this, callee, expression);
}

/// Evaluates the arguments from left to right, all but the first `skipped`, in the order of the parameters.
Elaborator::Arguments Elaborator::matchArguments(const Expression &call, size_t skipped,
                                                 llvm::ArrayRef<ast::Member> parameters) {
  std::vector<StringRef> names;
  for (const ast::Member &parameter : parameters)
    names.push_back(parameter.name.text());
  const BuiltinCall split(*this, call);
  split.requireCount(0, skipped + parameters.size());
  namedValues(split.named, fmt::format("`{}`", split.name), "parameter", names);
  Arguments arguments(parameters.size());
  for (const auto [position, argument] : llvm::enumerate(split.positional.drop_front(skipped)))
    arguments[position] = {value(argument), argument.where};
  for (const Expression &argument : split.named) {
    const size_t position = llvm::find(names, argument.token.text()) - names.begin();
    auto &slot = arguments[position];
    if (slot)
      throw Problem(argument.token.where, Diag::GivenTwice, argument.token.text());
    slot = {value(argument.operands.front()), argument.operands.front().where};
    observe(argument.token.where, parameters[position].name.where, slot->first);
  }
  return arguments;
}

Value Elaborator::callStandard(StringRef name, StringRef function, std::vector<Value> values) {
  Module *&module = implicitModules[name];
  if (!module) {
    module = &addModule(standardSource(name), "", nullptr);
    checkModule(*module);
  }
  Arguments arguments;
  for (Value &value : values)
    arguments.emplace_back(std::pair(std::move(value), builder.cursor.where));
  return inlineCall(module->entities.at(function), std::move(arguments));
}

Value Elaborator::convertResult(const Value &value, const Value &type) {
  if (const auto *types = type.as<Tuple>()) {
    Tuple converted;
    for (const auto [part, partType] : llvm::zip(unpack(value, types->parts.size()), types->parts))
      converted.parts.push_back(convertResult(part, partType));
    return converted;
  }
  if (!value.as<Tensor>())
    throw builder.problem(Diag::Expected, describe(*type.as<TensorType>()), describe(value));
  return convert(builder, *value.as<Tensor>(), *type.as<TensorType>());
}

/// A TensorType, or a Tuple of them.
Value Elaborator::resultType(const Expression &expression) {
  if (expression.kind != Expression::Kind::Tuple)
    return type(expression);
  Tuple types;
  for (const Expression &part : expression.operands)
    types.parts.emplace_back(type(part));
  return types;
}

Value Elaborator::inlineCall(const Entity &function, Arguments arguments) {
  const Entity *tangent = ruleOf(function, abi::kTangentSuffix);
  if (tangent && tangent->declaration->members.size() > arguments.size())
    return callWithRule(function, *tangent, std::move(arguments));
  if (tangent || ruleOf(function, abi::kGradSuffix))
    return callWithStepRules(function, std::move(arguments));
  return inlineWithoutRules(function, arguments);
}

Value Elaborator::inlineWithoutRules(const Entity &function, Arguments &arguments, size_t detached) {
  const ast::Declaration &declaration = *function.declaration;
  for (const Frame *active = frame; active; active = active->caller)
    if (active->entity == &function)
      throw builder.problem(Diag::Recursion, declaration.name);
  for (const auto [parameter, argument] : llvm::zip(declaration.members, arguments))
    if (!argument && !parameter.value)
      throw builder.problem(Diag::MissingArgument, declaration.name, parameter.name.text());

  const Builder::Cursor atCall = builder.cursor;
  Frame callee{&function, frame};
  const llvm::SaveAndRestore inFrame(frame, &callee);
  const auto restore = builder.saveCursor();
  if (!atCall.inConstant)
    builder.cursor.real = function.module->real;
  for (auto [parameter, argument] : llvm::zip(declaration.members, arguments)) {
    if (!argument)
      argument = {value(*parameter.value), parameter.value->where};
    const auto place = builder.at(argument->second);
    Value given = parameter.type ? convertResult(argument->first, type(*parameter.type)) : argument->first;
    // A float with no width takes the default of the code that wrote it.
    const llvm::SaveAndRestore callersReal(builder.cursor.real, atCall.real);
    if (auto *numbers = given.as<Tensor>(); numbers && !numbers->isConstant())
      *numbers = withWidth(builder, *numbers);
    argument->first = given;
    if (auto *numbers = given.as<Tensor>(); numbers && &argument < arguments.data() + detached)
      *numbers = detach(builder, *numbers);
    bind(parameter.name.where, std::move(given));
  }
  builder.spend(4);
  builder.cursor.caller =
      &program.callSites.emplace_back(CallSite{atCall.where, declaration.name, atCall.caller});
  if (declaration.type)
    callee.resultType = resultType(*declaration.type);
  return functionBody(declaration);
}

Value Elaborator::functionBody(const ast::Declaration &function) {
  Block body;
  Block *const outer = std::exchange(builder.cursor.block, &body);
  const bool reachesEnd = block(function.body);
  Block *const end = std::exchange(builder.cursor.block, outer);
  if (frame->hasErrors)
    throw Problem::alreadyReported();

  std::vector<Arrival> &returns = frame->returns;
  if (reachesEnd) {
    if (frame->resultType ||
        llvm::any_of(returns, [](const Arrival &each) { return !each.value.as<Nothing>(); }))
      throw Problem(function.where, Diag::MissingReturn, function.name);
    returns.push_back({end, function.where, Nothing{}});
  }
  // With one way out, at the end, the result may be anything: a constant, a particle, another function.
  if (returns.empty() || (returns.size() == 1 && returns.front().block == &body)) {
    builder.splice(body);
    if (returns.empty() && frame->resultType)
      throw Problem(function.where, Diag::MissingReturn, function.name);
    return returns.empty() ? Nothing{} : std::move(returns.front().value);
  }
  Statement &scope = builder.add(Statement::Kind::Scope);
  Value result = join(builder, scope, returns);
  scope.body = std::move(body);
  return result;
}

Tensor Elaborator::unknownArgument(const TensorType &type) {
  builder.grow(entryCount(type.shape));
  return generate(builder, type.shape, [&](int64_t) {
    return &program.temporaries.emplace_back(Temporary{type.scalar, nullptr});
  });
}

/// A generic function means nothing until it is called, but one with typed parameters can be checked alone.
void Elaborator::checkUncalled(const Entity &function) {
  const ast::Declaration &declaration = *function.declaration;
  const auto isTyped = [](const ast::Member &parameter) { return parameter.type != nullptr; };
  if (!function.value.as<Function>() || StringRef(declaration.name).contains('.') ||
      !llvm::all_of(declaration.members, isTyped))
    return;
  inTopLevel(function, [&] {
    for (const ast::Member &parameter : declaration.members)
      bind(parameter.name.where, unknownArgument(type(*parameter.type)));
    if (declaration.type)
      frame->resultType = resultType(*declaration.type);
    functionBody(declaration);
  });
}

/// How deep the block's branches and loops would be, were the kernels that it calls inlined.
unsigned Elaborator::nestingOf(const Block &block) const {
  unsigned deepest = 0;
  for (const Statement *statement : block) {
    const unsigned inside = std::max(nestingOf(statement->body), nestingOf(statement->otherwise));
    const bool nests = statement->kind != Statement::Kind::Scope &&
                       (!statement->body.empty() || !statement->otherwise.empty());
    deepest = std::max(deepest, statement->callee ? callees.at(statement->callee).nesting : inside + nests);
  }
  return deepest;
}

Value Elaborator::declareKernel(const Entity &entity) {
  const ast::Declaration &declaration = *entity.declaration;
  if (program.kernels.size() >= limits::kKernels)
    throw Refusal{builder.problem(Diag::TooMany, "a program", limits::kKernels, "kernels")};
  if (declaration.value)
    return declareDerivedKernel(entity);
  Kernel &kernel = program.kernels.emplace_back(Kernel{entity.qualifiedName(), declaration.where});
  for (const ast::Member &parameter : declaration.members) {
    const StringRef name = parameter.name.text();
    if (!parameter.type)
      throw Problem(parameter.name.where, Diag::KernelNeedsType, fmt::format("`{}`", name));
    if (parameter.value)
      throw Problem(parameter.value->where, Diag::Expected, "`,` or `)`",
                    "a default, which only a `fn` may have");
    const Tensor argument = unknownArgument(type(*parameter.type));
    kernel.parameters.push_back({name.str(), {argument.type(), argument.shape}});
    for (const Operand &entry : argument.entries)
      kernel.arguments.push_back(entry.temporary);
    bind(parameter.name.where, argument);
  }
  const auto partsOf = [](const Value &value) {
    return value.as<Tuple>() ? value.as<Tuple>()->parts
                             : std::vector<Value>(value.as<Nothing>() ? 0 : 1, value);
  };
  if (declaration.type) {
    frame->resultType = resultType(*declaration.type);
    for (const Value &part : partsOf(*frame->resultType))
      kernel.resultTypes.push_back(*part.as<TensorType>());
  }

  builder.cursor.block = &kernel.body;
  try {
    for (const Value &part : partsOf(functionBody(declaration)))
      kernel.results.append(part.as<Tensor>()->entries);
    builder.grow(kernel.results.size());
    builder.settleRemaining(kernel.body);
  } catch (const Problem &problem) {
    // The kernel's callers can still be checked.
    report(problem);
  }
  const unsigned nesting = 1 + nestingOf(kernel.body);
  callees[&kernel] = {&declaration, nesting};
  return &kernel;
}

Value Elaborator::callKernel(const Kernel &kernel, const Expression &call) {
  if (parallel)
    throw builder.problem(Diag::SerialOnly, describe(&kernel))
        .note(kernel.where, Diag::MakeItFn, kernel.name);
  const Callee callee = callees.at(&kernel);
  Operands operands;
  for (const auto [parameter, argument] :
       llvm::zip(kernel.parameters, matchArguments(call, 0, callee.declaration->members))) {
    if (!argument)
      throw builder.problem(Diag::MissingArgument, kernel.name, parameter.name);
    const auto place = builder.at(argument->second);
    operands.append(convertResult(argument->first, parameter.type).as<Tensor>()->entries);
  }
  const auto restore = builder.saveCursor();
  builder.deepen(callee.nesting);
  builder.grow(kernel.results.size());
  Statement &statement = builder.add(Statement::Kind::Call, operands);
  statement.callee = &kernel;
  Tuple results;
  for (const TensorType &type : kernel.resultTypes)
    results.parts.emplace_back(
        generate(builder, type.shape, [&](int64_t) { return builder.define(statement, type.scalar); }));
  if (results.parts.size() > 1)
    return results;
  return results.parts.empty() ? Nothing{} : results.parts.front();
}

} // namespace mote::frontend
