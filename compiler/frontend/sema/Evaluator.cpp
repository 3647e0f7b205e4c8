#include "compiler/frontend/sema/Evaluator.h"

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
    // Values are shown in full; Python's format specs are the runtime's business.
    std::string message;
    const Operand *shown = statement.operands.begin();
    for (llvm::StringRef rest = statement.format; !rest.empty(); rest = rest.drop_front()) {
      if (rest.starts_with("{{") || rest.starts_with("}}")) {
        rest = rest.drop_front();
      } else if (rest.front() == '{') {
        const Constant value = need(*++shown);
        message += isFloat(value.type) ? fmt::format("{}", value.number) : std::to_string(value.integer);
        rest = rest.substr(rest.find('}'));
        continue;
      }
      message += rest.front();
    }
    throw builder.problem(Diag::FailsAtCompileTime, message).note(statement.where, Diag::FailsHere);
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
