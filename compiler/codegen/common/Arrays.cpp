// An iteration's arrays lie on the stack, with the lanes of each entry side by side.
#include "compiler/codegen/common/Lowerings.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::codegen {

/// One pointer if the position is the same in all lanes, and otherwise one per lane.
template <class ArrayOp>
static Value addressOf(Function &f, ArrayOp op, Type type) {
  const Type element = getElementTypeOrSelf(type);
  const int64_t bytes = abi::sizeOf(scalarOf(element)), lanes = f.loop.op ? f.loop.op.lanes() : 1;
  Value &array = f.arrays[{op.getArray(), op.getSize(), element}];
  if (!array)
    array = f.allocate(op.getSize() * lanes * bytes);
  Value entry = f.multiply(f.binary<arith::MinUIOp>(op.getPosition(), op.getSize() - 1), lanes);
  if (lanesOf(entry) > 1)
    entry = f.add(entry, f.laneNumbers(f.getI32Type(), lanes));
  return f.at(array, f.multiply(entry, bytes));
}

Values lower(Function &f, ArrayLoadOp op) {
  const Value address = addressOf(f, op, op.getType());
  if (lanesOf(address) == 1)
    return {f.load(op.getType(), address)};
  const Type stored = f.storedType(op.getType());
  return {
      f.fromStored(LLVM::masked_gather::create(f, stored, address, op.getMask(), f.zero(stored), kAlignment),
                   op.getType())};
}

Values lower(Function &f, ArrayStoreOp op) {
  const Value address = addressOf(f, op, op.getValue().getType()),
              value = f.spread(op.getValue(), lanesOf(op.getMask()));
  if (!op.getMask())
    f.store(value, address);
  else if (lanesOf(address) == 1)
    LLVM::MaskedStoreOp::create(f, f.toStored(value), address, op.getMask(), kAlignment);
  else
    LLVM::masked_scatter::create(f, f.toStored(value), address, op.getMask(), kAlignment);
  return {};
}

} // namespace mote::codegen
