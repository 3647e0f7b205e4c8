#include "compiler/codegen/cpu/TileAccess.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::codegen {

static Type elementOf(CpuFunction &f, const abi::Tile &tile) {
  if (tile.type == abi::Scalar::F32 || tile.type == abi::Scalar::F64)
    return tile.type == abi::Scalar::F32 ? Type(f.getF32Type()) : Type(f.getF64Type());
  return f.getIntegerType(8 * abi::sizeOf(tile.type));
}

static int64_t bytesPerLane(Value value) { return getElementTypeOrSelf(value).getIntOrFloatBitWidth() / 8; }

TileAccess::TileAccess(CpuFunction &f, Operation *op, const abi::Window &window, const abi::Tile &tile,
                       Value start, StencilAttr stencil, ValueRange weights)
    : f(f), tile(tile), stencil(stencil), weights(weights), lastAxis(stencil.getRank() - 1),
      element(elementOf(f, tile)), shuffles(f, element, stencil.getSize().back(), std::ssize(tile.columns)),
      mask(cast<Masked>(op).getMask()),
      startBytes(f.select(mask, f.multiply(start, shuffles.nodeBytes), f.i32(0))), op(op), window(window) {}

SmallVector<Choice> TileAccess::rowPositions() const {
  SmallVector<Choice> positions(1);
  for (const int64_t size : stencil.getSize().drop_back()) {
    SmallVector<Choice> longer;
    for (int64_t along = 0; along < size; ++along)
      for (const Choice &position : positions)
        longer.emplace_back(position).push_back(along);
    positions = longer;
  }
  return positions;
}

Value TileAccess::rowAddress(Value corner, const Choice &position, const Segment &segment) {
  int64_t offset = stencil.getStart().back() + segment.firstNode;
  for (auto [axis, along] : llvm::enumerate(position))
    offset += (stencil.getStart()[axis] + along) * window.strides[axis] * tile.lineNodes();
  return f.at(corner, offset * shuffles.nodeBytes);
}

Value TileAccess::allocate(int64_t bytes) {
  bytes = static_cast<int64_t>(llvm::alignTo(bytes, alignof(abi::Row)));
  return f.at(f.allocate(bytes * f.batch->stripBatches), f.multiply(f.batch->inStrip, bytes));
}

Value TileAccess::keep(Value value) {
  if (lanesOf(value) == 1)
    return nullptr;
  const Value kept = allocate(lanesOf(value) * bytesPerLane(value));
  f.store(value, kept);
  return kept;
}

Value TileAccess::inLane(Value value, Value kept, Value lane) {
  return kept ? f.load(getElementTypeOrSelf(value), f.at(kept, f.multiply(lane, bytesPerLane(value))))
              : value;
}

Value TileAccess::cornerOf(Value keptStart, Value lane) {
  const Value tiles = f.workerMember(f.pointerType(), MOTE_MEMBER(Worker, tiles));
  return f.at(f.at(tiles, tile.byteOffset),
              arith::ExtUIOp::create(f, f.getI64Type(), inLane(startBytes, keptStart, lane)));
}

void TileAccess::endStage() {
  if (f.batch->stripBatches > 1 && isa<ParallelLoop>(op->getParentOp()))
    StageOp::create(f);
}

} // namespace mote::codegen
