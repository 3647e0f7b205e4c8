#include "compiler/frontend/irgen/Arrays.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringMap.h"

namespace mote::frontend {
namespace {

using Kind = Statement::Kind;

/// Fewer fit in registers, where choosing among them is faster than a gather.
constexpr int64_t kLeastEntries = 12;
/// Longer loops are not unrolled.
constexpr int64_t kMostUnrolledTrips = 32;

class ArrayChoice {
public:
  void visit(const Statement &statement) {
    const auto isCounted = [&](const Operand &operand) {
      return operand.isConstant() || counted.contains(operand.temporary);
    };
    if (statement.kind == Kind::Declare)
      declared.insert(statement.variable);
    else if ((statement.kind == Kind::Compute || (statement.kind == Kind::For && !isLong(statement))) &&
             llvm::all_of(statement.operands, isCounted))
      counted.insert_range(statement.results);
    const Statement::Subscript *subscript = statement.subscript;
    if (statement.kind == Kind::If && subscript && declared.contains(subscript->variable) &&
        !isCounted(subscript->index) && entryCount(subscript->variable->type.shape) >= kLeastEntries)
      arrays.try_emplace(subscript->variable, arrays.size());
  }

  llvm::DenseMap<const Variable *, unsigned> arrays;

private:
  static bool isLong(const Statement &loop) {
    const Operand &first = loop.operands[0], &end = loop.operands[1];
    return first.isConstant() && end.isConstant() &&
           double(end.constant.integer) - double(first.constant.integer) > kMostUnrolledTrips;
  }

  llvm::DenseSet<const Variable *> declared;
  /// What follows from the counters of short loops alone.
  llvm::DenseSet<const Temporary *> counted;
};

} // namespace

llvm::DenseMap<const Variable *, unsigned> chooseArrays(const Kernel &kernel) {
  ArrayChoice choice;
  llvm::StringMap<unsigned> scratch;
  walk(kernel.body, [&](const Statement &statement) {
    if (statement.kind == Kind::Declare && statement.variable->isScratch)
      choice.arrays.try_emplace(
          statement.variable,
          scratch.try_emplace(statement.variable->name, choice.arrays.size()).first->second);
  });
  walk(kernel.body, [&](const Statement &loop) {
    if (loop.kind == Kind::ParallelElements || loop.kind == Kind::ParallelBox)
      walk(loop.body, [&](const Statement &statement) { choice.visit(statement); });
  });
  return std::move(choice.arrays);
}

} // namespace mote::frontend
