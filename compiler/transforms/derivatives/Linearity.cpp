#include "compiler/transforms/derivatives/Linearity.h"

#include "compiler/transforms/derivatives/Activity.h"
#include "compiler/transforms/derivatives/ControlFlow.h"
#include "compiler/transforms/derivatives/Partials.h"

#include "mlir/IR/Matchers.h"

#include <fmt/format.h>

using namespace mlir;

namespace mote::derivatives {
namespace {

class Linearity {
public:
  Linearity(RuledOp rule, const Schema &schema)
      : rule(rule), flow(rule, schema, Activity::kDecompositions, tangentsOf(rule), {}) {}

  void check() {
    for (const Value tangent : rule.getBody()->getTerminator()->getOperands())
      require(isTerm(tangent), tangent.getDefiningOp() ? tangent.getDefiningOp() : rule);
    for (Operation *op : collect<Operation *>(rule))
      if (op != rule)
        require(isLinear(op), op);
  }

private:
  static SmallVector<Node> tangentsOf(RuledOp rule) {
    return llvm::map_to_vector(rule.getBody()->getArguments().drop_front(rule.getNumResults()),
                               [](Value tangent) { return nodeOf(tangent); });
  }

  void require(bool holds, Operation *at) {
    if (!holds)
      throw Refusal{at->getLoc(), fmt::format("`{}.tangent` must be linear in its tangents: a sum of terms, "
                                              "each with one tangent as a factor",
                                              rule.getFunction().str())};
  }

  /// Whether it is zero whenever the tangents are.
  bool isTerm(Value value) {
    if (flow.isVaried(value) || matchPattern(value, m_AnyZeroFloat()))
      return true;
    if (const auto [known, isNew] = zeros.try_emplace(value, true); !isNew)
      return known->second;
    const auto isZero = [&](Value operand) { return isTerm(operand); };
    Operation *op = value.getDefiningOp();
    bool result = false;
    if (const auto sources = sourcesOf(value); !sources.empty())
      result = llvm::all_of(sources, [&](OpOperand *source) { return isTerm(source->get()); });
    else if (isa_and_present<arith::MulFOp, arith::DivFOp>(op))
      result = isTerm(op->getOperand(0)) || (isa<arith::MulFOp>(op) && isTerm(op->getOperand(1)));
    else if (op && combinesTerms(op))
      result = llvm::all_of(differentiableOperands(op), isZero);
    return zeros[value] = result;
  }

  static bool combinesTerms(Operation *op) {
    return isa<arith::AddFOp, arith::SubFOp, arith::NegFOp, arith::ExtFOp, arith::TruncFOp, arith::SelectOp,
               PickOp>(op);
  }

  bool isLinear(Operation *op) {
    const auto isVaried = [&](Value value) { return flow.isVaried(value); };
    const auto takesOnlyTerms = [&](Value value) {
      return !isVaried(value) ||
             llvm::all_of(sourcesOf(value), [&](OpOperand *source) { return isTerm(source->get()); });
    };
    if (isControlFlow(op))
      return llvm::all_of(op->getResults(), takesOnlyTerms);
    const auto varied = llvm::count_if(op->getOperands(), isVaried);
    if (varied == 0 || op->hasTrait<OpTrait::IsTerminator>() || isa<ArrayStoreOp>(op))
      return true;
    if (isa<arith::MulFOp, arith::DivFOp>(op))
      return varied == 1 && (isa<arith::MulFOp>(op) || isVaried(op->getOperand(0)));
    return combinesTerms(op) &&
           llvm::all_of(differentiableOperands(op), [&](Value operand) { return isTerm(operand); });
  }

  RuledOp rule;
  const Activity flow;
  llvm::DenseMap<Value, bool> zeros;
};

} // namespace

void checkLinear(RuledOp op, const Schema &schema) { Linearity(op, schema).check(); }

} // namespace mote::derivatives
