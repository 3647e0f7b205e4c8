#include "compiler/sema/Evaluator.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/args.h>

namespace mote::frontend {
namespace {

using Kind = Statement::Kind;

/// A constant, or else the statement that makes the value depend on the running program. Such a value is
/// an error only if it is needed: `len(v)` is constant even when `v` is not.
struct Known {
  Constant value;
  bool isKnown = false;
  const Statement *obstacle = nullptr;
};

class Evaluator {
public:
  explicit Evaluator(Builder &builder) : builder(builder) {}

  /// Gives the Scope that is being left, if any.
  const Statement *run(const Block &block) {
    builder.spend(1 + block.size());
    for (const Statement *statement : block)
      if (const Statement *leaving = run(*statement))
        return leaving;
    return nullptr;
  }

  Constant need(const Operand &operand) const {
    const Known known = get(operand);
    if (!known.isKnown)
      refuse(known.obstacle);
    return known.value;
  }

private:
  [[noreturn]] void refuse(const Statement *obstacle) const {
    Problem problem = builder.problem(Diag::NotConstant);
    if (obstacle)
      problem.note(obstacle->where, Diag::NeedsRunTime, obstacle->where.text().split('\n').first);
    throw problem;
  }

  Known get(const Operand &operand) const {
    return operand.isConstant() ? Known{operand.constant, true} : temporaries.lookup(operand.temporary);
  }

  Known compute(Operator op, Type type, llvm::ArrayRef<Known> operands) {
    builder.spend(operands.size() / 4);
    llvm::SmallVector<Constant, 3> values;
    for (const Known &operand : operands) {
      if (!operand.isKnown)
        return operand;
      values.push_back(operand.value);
    }
    return {fold(op, type, values), true};
  }

  void write(const Statement &statement) {
    if (statement.variable->kind != Variable::Kind::Local)
      refuse(&statement);
    Known &entry = variables[{statement.variable, statement.entry}];
    const Known value = get(statement.operands.back());
    entry = statement.kind == Kind::Update
                ? compute(statement.op, statement.variable->type.scalar, {entry, value})
                : value;
  }

  void check(const Statement &statement) const {
    if (need(statement.operands.front()).integer != 0)
      return;
    fmt::dynamic_format_arg_store<fmt::format_context> values;
    for (const Operand &operand : llvm::drop_begin(statement.operands)) {
      const Constant value = need(operand);
      if (isFloat(value.type))
        values.push_back(value.number);
      else
        values.push_back(value.integer);
    }
    std::string message = statement.format;
    try {
      message = fmt::vformat(message, values);
    } catch (const std::runtime_error &) {
      // Python has formats that {fmt} lacks, such as `{:,}`. The bare message still says what failed.
    }
    throw Problem(statement.where, Diag::FailsAtCompileTime, message);
  }

  const Statement *runFor(const Statement &loop) {
    const int64_t end = need(loop.operands[1]).integer;
    for (Constant counter = need(loop.operands[0]); counter.integer < end; ++counter.integer) {
      temporaries[loop.results.front()] = {counter, true};
      if (const Statement *leaving = run(loop.body))
        return leaving;
    }
    return nullptr;
  }

  const Statement *run(const Statement &statement) {
    const Known unknown{.obstacle = &statement};
    const auto operands = [&] {
      return llvm::to_vector<3>(
          llvm::map_range(statement.operands, [&](const Operand &each) { return get(each); }));
    };
    switch (statement.kind) {
    case Kind::Compute: {
      const Temporary *result = statement.results.front();
      const Known value =
          statement.op == Operator::Random ? unknown : compute(statement.op, result->type, operands());
      temporaries[result] = value;
      return nullptr;
    }
    case Kind::Load:
      temporaries[statement.results.front()] =
          variables.lookup_or({statement.variable, statement.entry}, unknown);
      return nullptr;
    case Kind::Declare:
    case Kind::Store:
    case Kind::Update:
      write(statement);
      return nullptr;
    case Kind::Check:
      check(statement);
      return nullptr;
    case Kind::If:
      return run(need(statement.operands.front()).integer != 0 ? statement.body : statement.otherwise);
    case Kind::Scope: {
      const Statement *leaving = run(statement.body);
      return leaving == &statement ? nullptr : leaving;
    }
    case Kind::Exit:
      for (const auto [result, value] : llvm::zip(statement.scope->results, operands()))
        temporaries[result] = value;
      return statement.scope;
    case Kind::Repeat:
      while (true)
        if (const Statement *leaving = run(statement.body))
          return leaving;
    case Kind::For:
      return runFor(statement);
    default:
      refuse(&statement);
    }
  }

  Builder &builder;
  llvm::DenseMap<const Temporary *, Known> temporaries;
  llvm::DenseMap<std::pair<const Variable *, unsigned>, Known> variables;
};

} // namespace

void evaluate(Builder &builder, const Block &block, llvm::ArrayRef<Operand *> results) {
  Evaluator evaluator(builder);
  evaluator.run(block);
  for (Operand *result : results)
    *result = evaluator.need(*result);
}

} // namespace mote::frontend
