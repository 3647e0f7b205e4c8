// Calls of a `fn` that has its own derivative: `fn f.tangent` and `fn f.grad`.
#include "compiler/frontend/sema/Elaborator.h"
#include "runtime/abi/Description.h"

#include <fmt/format.h>

namespace mote::frontend {

using llvm::StringRef;
using Kind = Statement::Kind;

void Elaborator::checkRule(const Entity &rule) {
  const ast::Declaration &declaration = *rule.declaration;
  const auto [name, mode] = StringRef(declaration.name).split('.');
  if (mode.empty())
    return;
  const auto found = rule.module->entities.find(name);
  if (found == rule.module->entities.end() || found->second.declaration->kind != declaration.kind)
    throw builder.problem(Diag::RuleWithoutFunction, declaration.name, name);
  const size_t own = found->second.declaration->members.size(), given = declaration.members.size();
  if (given != own && (mode == "grad" || given < own + 2 || given > 2 * own + 1))
    throw builder.problem(Diag::RuleParameters, declaration.name, name,
                          mode == "grad"
                              ? ""
                              : ", and if that returns floats, its result and then a tangent for each "
                                "of its first parameters");
}

const Entity *Elaborator::ruleOf(const Entity &function, StringRef suffix) const {
  if (!program.hasDerivatives || builder.cursor.inConstant || !ruleSuffix.empty())
    return nullptr;
  const auto found = function.module->entities.find(function.declaration->name + suffix.str());
  if (found == function.module->entities.end() ||
      (found->second.state == Entity::State::Checked && !found->second.value.as<Function>()))
    return nullptr;
  // A rule may call its own function.
  for (const Frame *active = frame; active; active = active->caller)
    if (active->entity == &found->second)
      return nullptr;
  return &found->second;
}

void Elaborator::requireStateless(const Block &block, StringRef what) const {
  llvm::DenseSet<const Variable *> declared;
  walk(block, [&](const Statement &statement) {
    using enum Statement::Kind;
    if (statement.kind == Declare)
      declared.insert(statement.variable);
    if (statement.isWrite()
            ? !declared.contains(statement.variable)
            : !llvm::is_contained({Compute, Declare, Load, CheckIndex, Exists, Count, Nth, Check, If, Scope,
                                   Exit, Repeat, For, Near, Derivative, Ruled},
                                  statement.kind))
      throw builder.problem(Diag::NotStateless, what)
          .note(statement.where, Diag::DoesMore, statement.where.text().split('\n').first);
  });
}

/// The value itself, or the parts of a tuple.
static llvm::MutableArrayRef<Value> partsOf(Value &value) {
  if (auto *tuple = value.as<Tuple>())
    return tuple->parts;
  return {&value, value.as<Nothing>() ? size_t{0} : size_t{1}};
}

Value Elaborator::callWithRule(const Entity &function, const Entity &rule, Arguments arguments) {
  const size_t inputs = std::min(rule.declaration->members.size() - arguments.size() - 1, arguments.size());
  Value result = inlineWithoutRules(function, arguments, inputs);
  const auto floats = [&](const Value &value) {
    const auto *numbers = value.as<Tensor>();
    if (!numbers || numbers->type() == Type::Bool)
      throw builder.problem(Diag::Expected, fmt::format("numbers for `{}`", rule.declaration->name),
                            describe(value));
    return convert(builder, *numbers,
                   {builder.sized(std::max(numbers->type(), Type::AnyFloat), {}), numbers->shape});
  };
  Statement &statement = builder.make(Kind::Ruled);
  statement.format = function.declaration->name;
  const auto parametersLike = [&](const Tensor &tensor) {
    return mapEntries(builder, tensor, [&](Operand entry) {
      return statement.parameters.emplace_back(
          &program.temporaries.emplace_back(Temporary{entry.type(), &statement}));
    });
  };

  Value given = result;
  Operands values;
  for (const auto [part, parameter] : llvm::zip(partsOf(result), partsOf(given))) {
    part = floats(part);
    values.append(part.as<Tensor>()->entries);
    parameter = parametersLike(*part.as<Tensor>());
  }
  arguments.emplace_back(std::pair(given, builder.cursor.where));
  for (size_t input = 0; input < inputs; ++input) {
    const Tensor at = floats(arguments[input].value().first);
    statement.operands.append(at.entries);
    arguments.emplace_back(std::pair(parametersLike(at), builder.cursor.where));
  }
  statement.entry = statement.operands.size();
  statement.operands.append(values);
  builder.cursor.block->push_back(&statement);
  {
    const auto restore = builder.saveCursor();
    builder.enter(statement.body);
    arguments.resize(rule.declaration->members.size());
    const Value tangents = inlineWithoutRules(rule, arguments);
    const auto place = builder.at(rule.declaration->where);
    const std::vector<Value> parts = unpack(tangents, partsOf(result).size());
    for (const auto [tangent, part] : llvm::zip(parts, partsOf(result))) {
      const Tensor &model = *part.as<Tensor>();
      llvm::append_range(statement.yielded,
                         convertResult(tangent, TensorType{model.type(), model.shape}).as<Tensor>()->entries);
    }
  }
  requireStateless(statement.body, fmt::format("`{}`", rule.declaration->name));
  for (Value &part : partsOf(result))
    part = mapEntries(builder, *part.as<Tensor>(),
                      [&](Operand entry) { return builder.define(statement, entry.type()); });
  return result;
}

Value Elaborator::callWithStepRules(const Entity &function, Arguments arguments) {
  const std::string &name = function.declaration->name;
  if (parallel)
    throw builder.problem(Diag::SerialOnly, fmt::format("`{}`, which has a rule for fields,", name));
  Statement &statement = builder.add(Kind::RuledStep);
  statement.format = name;
  const auto restore = builder.saveCursor();
  builder.enter(statement.body);
  Value result = inlineWithoutRules(function, arguments);
  for (Value &part : partsOf(result)) {
    if (!part.as<Tensor>() || isFloat(part.as<Tensor>()->type()))
      throw builder.problem(Diag::StepRuleResult, name)
          .note(function.declaration->where, Diag::RuleForValues, name);
    part = mapEntries(builder, withWidth(builder, *part.as<Tensor>()), [&](Operand entry) {
      return builder.define(statement, statement.yielded.emplace_back(entry).type());
    });
  }
  for (const StringRef suffix : {abi::kTangentSuffix, abi::kGradSuffix})
    if (const Entity *rule = ruleOf(function, suffix)) {
      const llvm::SaveAndRestore inRule(ruleSuffix, suffix);
      Statement &holder = *statement.otherwise.emplace_back(&builder.make(Kind::Rule));
      holder.format = suffix;
      builder.cursor.block = &holder.body;
      Arguments same = arguments;
      same.resize(rule->declaration->members.size());
      inlineWithoutRules(*rule, same);
    }
  return result;
}

} // namespace mote::frontend
