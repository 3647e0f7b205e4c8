// Finds the loops of which abi::Loop::hasFixedTargets holds.
#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Slices.h"
#include "compiler/codegen/cpu/CpuFunction.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace mote::codegen {
namespace {

/// Says what is the same in each run of a loop with the same captures, within some statement.
class Repetition {
public:
  Repetition(ParallelLoop loop, const Effects &ofStatement, const Schema &schema)
      : loop(loop), written(ofStatement.writes()), resized(ofStatement.resized), schema(schema) {}

  bool hasFixedTargets() const {
    const Effects effects = effectsOf(loop, schema);
    if (effects.queuedScatters.empty() || effects.searches || !visitsTheSame())
      return false;
    const WalkResult result = loop.body().walk([&](FieldAccess access) {
      const bool isFine =
          !effects.queuedScatters.contains(columnOf(access)) ||
          (isa<LoadOp>(access) ? precedesItsScatter(cast<LoadOp>(*access)) : landsTheSame(access));
      return isFine ? WalkResult::advance() : WalkResult::interrupt();
    });
    return !result.wasInterrupted();
  }

private:
  bool keepsElements(FlatSymbolRefAttr owner) const { return !llvm::is_contained(resized, owner); }

  bool visitsTheSame() const {
    if (auto particles = dyn_cast<ForParticlesOp>(*loop))
      return loop->getRegion(1).empty() && keepsElements(particles.getSetAttr());
    auto cells = dyn_cast<ForCellsOp>(*loop);
    return !cells || (!cells.getTouchedOnly() && !schema.grid(cells.getGridAttr()).isSparse());
  }

  bool isGiven(Value value) const {
    return !isDefinedIn(value, loop) || llvm::is_contained(loop.body().getArguments(), value);
  }

  bool repeats(Value value) const {
    const auto isComputed = [&](Value operand) { return isGiven(operand) || operand.getDefiningOp(); };
    const auto follows = [&](Operation *op) {
      if (auto load = dyn_cast<LoadOp>(op)) {
        if (written.contains(columnOf(load)) || !keepsElements(schema.ownerOf(load.getFieldAttr())))
          return false;
      } else if (!isa<PickOp, ToIntOp>(op) &&
                 !isa<arith::ArithDialect, math::MathDialect, vector::VectorDialect>(op->getDialect())) {
        return false;
      }
      return llvm::all_of(op->getOperands(), isComputed);
    };
    return !value || isGiven(value) ||
           (isComputed(value) &&
            llvm::all_of(sliceOf(value, loop, [&](Value leaf) { return isGiven(leaf); }), follows));
  }

  bool landsTheSame(FieldAccess access) const {
    auto add = dyn_cast<AccumulateOp>(*access);
    // Lanes with one target are queued as one, which would hide that they meet.
    if (!add || lanesOf(add.getIndices()) != loop.lanes() ||
        !keepsElements(schema.ownerOf(add.getFieldAttr())))
      return false;
    for (Operation *parent = add->getParentOp(); parent != loop; parent = parent->getParentOp())
      if (auto branch = dyn_cast<scf::IfOp>(parent); !branch || !repeats(branch.getCondition()))
        return false;
    return repeats(add.getMask()) &&
           llvm::all_of(add.getIndices(), [&](Value index) { return repeats(index); });
  }

  static bool precedesItsScatter(LoadOp load) {
    return llvm::any_of(llvm::make_range(load->getIterator(), load->getBlock()->end()),
                        [&](Operation &later) {
                          auto add = dyn_cast<AccumulateOp>(later);
                          return add && columnOf(add) == columnOf(load) && add.getMask() == load.getMask() &&
                                 llvm::equal(add.getIndices(), load.getIndices());
                        });
  }

  mutable ParallelLoop loop;
  Columns written;
  ArrayRef<FlatSymbolRefAttr> resized;
  const Schema &schema;
};

} // namespace

void findFixedTargets(CpuFunction &f, func::FuncOp kernel) {
  // A caller could change anything between two calls. Without one, each statement runs once.
  if (!SymbolTable::symbolKnownUseEmpty(kernel, kernel->getParentOp()))
    return;
  for (Operation &statement : kernel.front()) {
    // A callee may have been lowered, and then its effects do not show.
    if (!isa<scf::ForOp, scf::WhileOp, scf::IfOp>(statement) || !collect<func::CallOp>(&statement).empty())
      continue;
    const Effects effects = effectsOf(&statement, f.schema);
    for (ParallelLoop loop : collect<ParallelLoop>(&statement))
      if (Repetition(loop, effects, f.schema).hasFixedTargets())
        f.withFixedTargets.insert(loop);
  }
}

} // namespace mote::codegen
