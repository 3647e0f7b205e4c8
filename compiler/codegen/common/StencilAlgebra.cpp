#include "compiler/codegen/common/StencilAlgebra.h"

#include "compiler/codegen/common/Lowerings.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::codegen {

Value plus(Emitter &f, Value left, Value right) {
  if (!left || !right)
    return left ? left : right;
  return isa<FloatType>(getElementTypeOrSelf(left)) ? f.fusing<arith::AddFOp>(left, right)
                                                    : f.add(left, right);
}

Value addProduct(Emitter &f, Value sum, Value weight, Value value) {
  if (!value || isAbsent(weight) || isAbsent(value))
    return sum;
  if (matchPattern(weight, m_OneFloat()))
    return plus(f, sum, value);
  if (!sum)
    return f.fusing<arith::MulFOp>(weight, value);
  if (auto negated = weight.getDefiningOp<arith::NegFOp>())
    return addProduct(f, sum, negated.getOperand(), arith::NegFOp::create(f, value));
  // Written as two ops, products that several sums share would be computed once and then not fuse.
  const int64_t lanes = lanesOf(ValueRange{sum, weight, value});
  return LLVM::FMulAddOp::create(f, f.spread(weight, lanes), f.spread(value, lanes), f.spread(sum, lanes));
}

void addProducts(Emitter &f, Values &sums, Value weight, const Values &values) {
  sums.resize(values.size());
  for (auto [sum, value] : llvm::zip(sums, values))
    sum = addProduct(f, sum, weight, value);
}

static Choice prefixed(int64_t first, Choice rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

StencilAlgebra::ByTables StencilAlgebra::gather(llvm::function_ref<Values(const Choice &)> read,
                                                const Choice &later) const {
  ByTables sums;
  if (later.size() == axes) {
    sums[{}] = read(later);
    return sums;
  }
  const size_t axis = axes - later.size() - 1;
  for (unsigned term = 0; term < stencil.getTermCount(); ++term)
    sums.try_emplace(Choice(stencil.getTerm(term).take_front(axis + 1)));
  // From the far end, w and w * (o - 1) start with the same product.
  for (int64_t along = stencil.getSize()[axis]; along-- > 0;) {
    ByTables inner = gather(read, prefixed(along, later));
    for (auto &[tables, sum] : sums)
      addProducts(f, sum, weightAt(axis, tables.back(), along), inner[Choice(ArrayRef(tables).drop_back())]);
  }
  return sums;
}

void StencilAlgebra::scatter(const ByTables &values, llvm::function_ref<Values(const Choice &)> read,
                             llvm::function_ref<void(const Choice &, const Values &)> write,
                             const Choice &later) const {
  const size_t axis = axes - later.size() - 1;
  for (int64_t along = 0; along < stencil.getSize()[axis]; ++along) {
    const Choice position = prefixed(along, later);
    ByTables inner;
    if (axis == 0)
      inner[{}] = read(position);
    for (const auto &[tables, part] : values)
      addProducts(f, inner[Choice(ArrayRef(tables).drop_back())], weightAt(axis, tables.back(), along), part);
    if (axis == 0)
      write(position, inner[{}]);
    else
      scatter(inner, read, write, position);
  }
}

} // namespace mote::codegen
