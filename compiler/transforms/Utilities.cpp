#include "compiler/transforms/Utilities.h"

#include "compiler/dialect/Dialect.h"

#include "compiler/analysis/Indices.h"
#include "compiler/dialect/Schema.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "runtime/abi/Abi.h"

using namespace mlir;

namespace mote {

int64_t countOps(Operation *root) {
  int64_t count = 0;
  root->walk([&](Operation *) { ++count; });
  return count;
}

int phaseOf(Operation *op) {
  const auto phase = op->getAttrOfType<IntegerAttr>(kPhaseAttribute);
  return phase ? static_cast<int>(phase.getInt()) : 0;
}

abi::Trace traceOf(Location loc) {
  if (auto call = dyn_cast<CallSiteLoc>(loc)) {
    abi::Trace trace = traceOf(call.getCallee());
    llvm::append_range(trace, traceOf(call.getCaller()));
    return trace;
  }
  if (auto place = loc->findInstanceOf<FileLineColLoc>())
    return {
        {place.getFilename().str(), static_cast<int>(place.getLine()), static_cast<int>(place.getColumn())}};
  return {};
}

std::string lineOf(Operation *op) {
  // A line in a standard module tells the user less than the line that calls it.
  FileLineColLoc place;
  op->getLoc()->walk([&](Location loc) {
    const auto candidate = dyn_cast<FileLineColLoc>(loc);
    place = candidate ? candidate : place;
    const bool isUsers = candidate && !candidate.getFilename().getValue().starts_with("<standard>");
    return isUsers ? WalkResult::interrupt() : WalkResult::advance();
  });
  return place ? "line " + std::to_string(place.getLine()) : "an unknown line";
}

std::string escapeBraces(std::string_view text) {
  std::string format;
  for (const char letter : text)
    format.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return format;
}

bool isGlobalAccess(Operation *op) {
  auto access = dyn_cast<FieldAccess>(op);
  return access && access.getIndices().empty();
}

void hoistGlobalLoads(Operation *loop) {
  for (const LoadOp load : collect<LoadOp>(loop))
    if (isGlobalAccess(load))
      load->moveBefore(loop);
}

ParallelLoop buildElementLoop(ImplicitLocOpBuilder &builder, FlatSymbolRefAttr owner, const Schema &schema) {
  Operation *loop = schema.grid(owner)
                        ? ForCellsOp::create(builder, TypeRange(), owner, nullptr).getOperation()
                        : ForParticlesOp::create(builder, TypeRange(), owner);
  const SmallVector<Type> types = schema.indexTypesOf(owner);
  builder.createBlock(&loop->getRegion(0), {}, types, SmallVector<Location>(types.size(), builder.getLoc()));
  builder.setInsertionPoint(YieldOp::create(builder));
  return cast<ParallelLoop>(loop);
}

std::pair<Value, Value> buildAxis(OpBuilder &builder, Location loc, GridOp grid, size_t axis) {
  const auto build = [&](int64_t declared, size_t offset) -> Value {
    if (!grid.getExtent())
      return arith::ConstantIntOp::create(builder, loc, declared, 64);
    return LoadOp::create(builder, loc, builder.getI64Type(), grid.getExtentAttr().getValue(),
                          offset / sizeof(int64_t) + axis, ValueRange(), false, Value());
  };
  return {build(grid.getOrigin()[axis], offsetof(abi::Extent, origin)),
          build(grid.getShape()[axis], offsetof(abi::Extent, shape))};
}

llvm::DenseSet<Operation *> findStencilLoops(ModuleOp module) {
  const Schema schema(module);
  Indices indices;
  llvm::DenseSet<Operation *> loops;
  module.walk([&](FieldAccess access) {
    if (!access->getParentOfType<ForParticlesOp>() || !schema.gridOf(access.getFieldAttr()))
      return;
    for (const Value index : access.getIndices())
      if (const SplitIndex split = indices.split(index); !split.anchor.empty())
        for (const Term &term : split.offset)
          if (auto loop = constantLoopOf(term.value); loop && loop->getParentOfType<ForParticlesOp>())
            loops.insert(loop);
  });
  return loops;
}

scf::WhileOp convertToWhile(scf::ForOp loop) {
  IRRewriter rewriter(loop);
  SmallVector<Value> inits{loop.getLowerBound()};
  llvm::append_range(inits, loop.getInitArgs());
  const auto test = [&](OpBuilder &builder, Location loc, ValueRange state) {
    const Value more =
        arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::slt, state[0], loop.getUpperBound());
    scf::ConditionOp::create(builder, loc, more, state);
  };
  auto converted =
      scf::WhileOp::create(rewriter, loop.getLoc(), ValueRange(inits).getTypes(), inits, test, nullptr);
  Operation *yield = loop.getBody()->getTerminator();
  rewriter.setInsertionPoint(yield);
  yield->insertOperands(
      0, {arith::AddIOp::create(rewriter, loop.getLoc(), loop.getInductionVar(), loop.getStep())});
  converted.getAfter().takeBody(loop.getRegion());
  rewriter.replaceOp(loop, converted.getResults().drop_front());
  return converted;
}

Value buildZero(OpBuilder &builder, Location loc, Type type) {
  return arith::ConstantOp::create(builder, loc, builder.getZeroAttr(type));
}

SmallVector<Value> moveBodyBefore(Block &block, Operation *before) {
  Operation *terminator = block.getTerminator();
  before->getBlock()->getOperations().splice(before->getIterator(), block.getOperations(), block.begin(),
                                             terminator->getIterator());
  return terminator->getOperands();
}

} // namespace mote
