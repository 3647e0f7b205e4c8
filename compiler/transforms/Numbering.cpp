#include "compiler/transforms/Numbering.h"

#include "compiler/transforms/Utilities.h"

#include <fmt/format.h>

using namespace mlir;

namespace mote {

static constexpr int kNumberBits = 62;

static Value number(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIntOp::create(builder, value, 64);
}

static Value widen(ImplicitLocOpBuilder &builder, Value index) {
  return index.getType().isInteger(64) ? index
                                       : builder.createOrFold<arith::ExtSIOp>(builder.getI64Type(), index);
}

Numbering::Numbering(ParallelLoop loop, const Schema &schema) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  auto cells = dyn_cast<ForCellsOp>(*loop);
  GridOp grid = cells ? schema.grid(cells.getGridAttr()) : nullptr;
  // A sparse grid may have more cells than there are numbers, and then gets those of a cube around cell 0.
  isCube = grid && grid.isSparse() && grid.getRank() > 1 &&
           (grid.getExtent() || grid.getShape().empty() ||
            llvm::product_of(grid.getShape(), 1.0) > std::ldexp(1, kNumberBits));
  const int64_t side = int64_t{1} << kNumberBits / loop.element().size();
  for (size_t axis = 0; axis < loop.element().size(); ++axis) {
    if (auto box = dyn_cast<ForBoxOp>(*loop)) {
      const Value low = widen(builder, box.getLow()[axis]);
      const Value size = builder.createOrFold<arith::SubIOp>(widen(builder, box.getHigh()[axis]), low);
      axes.emplace_back(low, builder.createOrFold<arith::MaxSIOp>(size, number(builder, 1)));
    } else if (grid && !isCube && !grid.getShape().empty()) {
      axes.push_back(buildAxis(builder, loop.getLoc(), grid, axis));
    } else {
      axes.emplace_back(number(builder, -side / 2), number(builder, side));
    }
  }
}

Value Numbering::numberOf(ImplicitLocOpBuilder &builder, ValueRange element, StringRef purpose) const {
  Value position = number(builder, 0);
  for (const auto [index, axis] : llvm::zip(element, axes)) {
    const Value along = builder.createOrFold<arith::SubIOp>(widen(builder, index), axis.first);
    if (isCube && axes.size() > 2)
      CheckOp::create(builder,
                      builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, along, axis.second),
                      fmt::format("a loop with {} can only visit cells within 2^{} of cell 0", purpose.str(),
                                  kNumberBits / axes.size() - 1),
                      ValueRange(), Value());
    position = builder.createOrFold<arith::AddIOp>(builder.createOrFold<arith::MulIOp>(position, axis.second),
                                                   along);
  }
  return position;
}

SmallVector<Value> Numbering::elementOf(ImplicitLocOpBuilder &builder, Value position) const {
  SmallVector<Value> element(axes.size());
  for (size_t axis = axes.size(); axis-- > 0;) {
    const auto [low, size] = axes[axis];
    element[axis] = builder.createOrFold<arith::AddIOp>(
        low, axis > 0 ? builder.createOrFold<arith::RemUIOp>(position, size) : position);
    position = builder.createOrFold<arith::DivUIOp>(position, size);
  }
  return element;
}

} // namespace mote
