#include "compiler/codegen/common/Inspector.h"

#include "compiler/analysis/Slices.h"
#include "runtime/abi/Sharing.h"

#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace mote::codegen {

Inspector::Inspector(Function &serial, const OutlinedLoop &outlined, Test needsCells)
    : serial(serial), outlined(outlined) {
  ParallelLoop loop = outlined.op;
  abi::Description &program = serial.memory.description;
  const abi::Loop &description = program.loops[outlined.number];
  for (auto [number, access, described] :
       llvm::enumerate(accessesOf(loop, serial.schema), description.accesses)) {
    if (NearOp near = access.search; access.isForeseen && lanesOf(near.getMask()) == loop.lanes()) {
      program.searches[described.reach.search].isForeseen = true;
      program.searches[described.reach.search].isAroundOwnPosition = access.isAroundOwnPosition;
      items.emplace_back(Item{described.reach.search, {}, near.getAt()}).values.push_back(near.getRadius());
    } else if (needsCells(program, described) && isInspected(description, described)) {
      Item &item = items.emplace_back(Item{static_cast<int>(number), access.anchor});
      item.guardCount = access.guards.size();
      llvm::append_range(item.values, access.guards);
      for (const Terms &terms : access.anchor)
        llvm::append_range(item.values, llvm::map_range(terms, std::mem_fn(&Term::value)));
    }
  }
  llvm::DenseSet<Operation *> seen;
  for (const Item &item : items)
    for (const Value value : item.values)
      for (Operation *op :
           sliceOf(value, loop, [&](Value next) { return seen.contains(next.getDefiningOp()); }))
        if (seen.insert(op); isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op))
          op->setAttr(cast<arith::ArithFastMathInterface>(op).getFastMathAttrName(),
                      arith::FastMathFlagsAttr::get(op->getContext(), arith::FastMathFlags::none));
}

ParallelLoop Inspector::buildLoop() {
  ParallelLoop loop = outlined.op;
  OpBuilder builder(loop);
  Operation *copy = builder.cloneWithoutRegions(*loop);
  Block *body = builder.createBlock(&copy->getRegion(0));
  IRMapping mapping;
  for (const BlockArgument argument : loop.body().getArguments())
    mapping.map(argument, body->addArgument(argument.getType(), argument.getLoc()));
  Values yielded;
  for (const Item &item : items)
    for (const Value value : item.values)
      yielded.push_back(cloneSlice(builder, value, loop, mapping));
  builder.clone(*loop.body().getTerminator())->setOperands(yielded);

  abi::Loop &description = serial.memory.description.loops[outlined.number];
  description.inspector = description.function + "_inspector";
  for (auto [number, capture] : llvm::enumerate(outlined.captures))
    if (llvm::any_of(capture.getUsers(), [&](Operation *user) { return copy->isProperAncestor(user); }))
      description.inspectedCaptures.push_back(
          {static_cast<int>(number), abi::sizeOf(scalarOf(capture.getType()))});
  for (LoadOp load : body->getOps<LoadOp>())
    if (load.getIndices().empty())
      description.inspectedGlobals.push_back(serial.memory.placeOf(columnOf(load)).column);
  return cast<ParallelLoop>(copy);
}

SmallVector<Inspector::Finding, 0> Inspector::findingsOf(Function &f, ValueRange yielded) const {
  SmallVector<Finding, 0> findings;
  for (const Item &item : items) {
    const ValueRange values = yielded.slice(item.guardCount, item.values.size() - item.guardCount);
    Finding &finding =
        findings.emplace_back(Finding{item.number, item.anchor.empty(), yielded.take_front(item.guardCount),
                                      item.anchor.empty() ? Values(values) : Values()});
    yielded = yielded.drop_front(item.values.size());
    for (auto next = values.begin(); const Terms &terms : item.anchor) {
      Value &sum = finding.values.emplace_back(f.i32(0));
      for (const Term &term : terms)
        sum = f.add(sum, f.multiply(f.resize(*next++, 32), static_cast<int32_t>(term.factor)));
    }
  }
  return findings;
}

} // namespace mote::codegen
