// Forward mode: computes each active value's tangent beside it.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"
#include "compiler/transforms/derivatives/Partials.h"

namespace mote::derivatives {

/// Values with their tangents, which are defined no later than the values' first users.
using Seeds = llvm::MapVector<Value, Value>;

class Tangents {
public:
  /// Adds the code to `scope`. A column's tangent is in its hidden partner. The caller promotes the variables
  /// that are left, once it has taken the tangents that it wants.
  Tangents(Operation *scope, Context &context, unsigned paths, const Seeds &seeds,
           ArrayRef<Node> inputColumns, ArrayRef<Node> outputs);

  const Activity &activity() const { return active; }
  Value orZero(Code &code, Value value) const;
  /// The same for a value that leaves the scope. `finish` must follow.
  Value ofOutput(Code &code, Value value);
  /// Promotes the variables, and works out what decompositions add where their values meet.
  void finish();

private:
  Value of(Value value) const { return tangents.lookup(value); }
  ColumnAttr partnerOf(ColumnAttr column) { return context.partnerOf(column, abi::kRunningTangentSuffix); }

  void visit(Block &block);
  void visit(Operation *op);
  void visitArithmetic(Code &code, Operation *op);
  void visitAccess(Code &code, FieldAccess access);
  void visitControlFlow(Operation *op);
  void visitParallelLoop(ParallelLoop loop);
  void visitRule(Code &code, RuledOp op);
  void visitStep(Code &code, RuledStepOp step);
  void visitEmit(Code &code, EmitOp emit);
  unsigned partnerOfArray(Operation *access);

  Operation *scope;
  Context &context;
  Activity active;
  Partials partials;
  /// What depends on a decomposition's turns, and the tangents of those.
  std::optional<Activity> turning;
  Seeds turns;
  /// Placeholders, each for the derivative of its operand by the turns.
  SmallVector<Operation *> turnSlopes;
  llvm::DenseMap<Value, Value> tangents;
  llvm::DenseMap<mlir::Attribute, unsigned> arrays;
  /// In the parallel loop at hand, the number of each total's tangent.
  llvm::MapVector<unsigned, unsigned> totals;
};

/// Gives an `emit` a value for a hidden column.
void emitAlso(Code &code, EmitOp emit, ColumnAttr column, Value value);

} // namespace mote::derivatives
