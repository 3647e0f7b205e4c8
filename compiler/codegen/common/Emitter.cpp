#include "compiler/codegen/common/Emitter.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::codegen {

int64_t lanesOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

int64_t lanesOf(ValueRange values) {
  int64_t lanes = 1;
  for (const Value value : values)
    lanes = std::max(lanes, lanesOf(value));
  return lanes;
}

Type withLanes(Type type, int64_t lanes) {
  type = getElementTypeOrSelf(type);
  return lanes == 1 ? type : VectorType::get(lanes, type);
}

Value Emitter::integer(Type type, int64_t value) {
  const Type element = getElementTypeOrSelf(type);
  const APInt bits(element.getIntOrFloatBitWidth(), value, /*isSigned=*/true, /*implicitTrunc=*/true);
  return spread(arith::ConstantOp::create(*this, getIntegerAttr(element, bits)), lanesOf(type));
}

Value Emitter::real(Type type, double value) {
  return spread(arith::ConstantOp::create(*this, getFloatAttr(getElementTypeOrSelf(type), value)),
                lanesOf(type));
}

Value Emitter::zero(Type type) { return arith::ConstantOp::create(*this, getZeroAttr(type)); }

Value Emitter::laneNumbers(Type element, int64_t lanes) {
  if (lanes == 1)
    return zero(element);
  SmallVector<Attribute> numbers;
  for (int64_t number = 0; number < lanes; ++number)
    numbers.push_back(getIntegerAttr(element, number));
  return arith::ConstantOp::create(*this, DenseElementsAttr::get(VectorType::get(lanes, element), numbers));
}

Value Emitter::spread(Value value, int64_t lanes) {
  return lanesOf(value) >= lanes
             ? value
             : createOrFold<vector::BroadcastOp>(withLanes(value.getType(), lanes), value);
}

Value Emitter::lane(Value value, int64_t number) {
  return lanesOf(value) == 1 ? value : LLVM::ExtractElementOp::create(*this, value, i32(number));
}

Value Emitter::shuffle(Value first, Value second, ArrayRef<int32_t> picks) {
  return LLVM::ShuffleVectorOp::create(*this, first, second, picks);
}

Value Emitter::compare(IntTest test, Value left, Value right) {
  const int64_t lanes = std::max(lanesOf(left), lanesOf(right));
  return createOrFold<arith::CmpIOp>(test, spread(left, lanes), spread(right, lanes));
}

Value Emitter::compare(FloatTest test, Value left, Value right) {
  const int64_t lanes = std::max(lanesOf(left), lanesOf(right));
  return createOrFold<arith::CmpFOp>(test, spread(left, lanes), spread(right, lanes));
}

Value Emitter::inRange(Value value, int64_t first, int64_t last) {
  return compare(IntTest::ule, subtract(value, first), last - first);
}

Value Emitter::both(Value left, Value right) {
  if (!left || !right)
    return left ? left : right;
  return binary<arith::AndIOp>(left, right);
}

Value Emitter::select(Value condition, Value chosen, Value other) {
  if (!condition)
    return chosen;
  const int64_t lanes = lanesOf(ValueRange{condition, chosen, other});
  return createOrFold<arith::SelectOp>(condition, spread(chosen, lanes), spread(other, lanes));
}

Value Emitter::any(Value mask) { return lanesOf(mask) == 1 ? mask : compare(IntTest::ne, toBits(mask), 0); }

Value Emitter::toBits(Value mask) {
  if (!mask)
    return i32(1);
  const Value packed =
      lanesOf(mask) == 1 ? mask : LLVM::BitcastOp::create(*this, getIntegerType(lanesOf(mask)), mask);
  return arith::ExtUIOp::create(*this, getI32Type(), packed);
}

Value Emitter::fromBits(Value bits, int64_t lanes) {
  const Value packed = resize(bits, lanes);
  return lanes == 1 ? packed : LLVM::BitcastOp::create(*this, withLanes(getI1Type(), lanes), packed);
}

Value Emitter::resize(Value value, unsigned bits) {
  const unsigned old = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  const Type type = withLanes(getIntegerType(bits), lanesOf(value));
  if (old == bits)
    return value;
  return old < bits ? createOrFold<arith::ExtSIOp>(type, value) : createOrFold<arith::TruncIOp>(type, value);
}

Value Emitter::at(Value pointer, Value byteOffset) {
  const Type type = withLanes(pointerType(), std::max(lanesOf(pointer), lanesOf(byteOffset)));
  return LLVM::GEPOp::create(*this, type, getI8Type(), pointer, ValueRange{byteOffset});
}

Type Emitter::storedType(Type type) {
  return getElementTypeOrSelf(type).isInteger(1) ? withLanes(getI32Type(), lanesOf(type)) : type;
}

Value Emitter::toStored(Value value) {
  const Type type = storedType(value.getType());
  return type == value.getType() ? value : arith::ExtUIOp::create(*this, type, value);
}

Value Emitter::fromStored(Value value, Type type) {
  return getElementTypeOrSelf(type).isInteger(1) ? compare(IntTest::ne, value, 0) : value;
}

Value Emitter::load(Type type, Value pointer) {
  return fromStored(LLVM::LoadOp::create(*this, storedType(type), pointer, kAlignment), type);
}

void Emitter::store(Value value, Value pointer) {
  LLVM::StoreOp::create(*this, toStored(value), pointer, value.getType().isInteger(8) ? 1 : kAlignment);
}

void Emitter::when(Value condition, llvm::function_ref<void()> then) {
  if (!condition)
    return then();
  auto branch = scf::IfOp::create(*this, condition);
  setInsertionPointToStart(branch.thenBlock());
  then();
  setInsertionPointAfter(branch);
}

Value Emitter::unlikely(Value condition) {
  return LLVM::ExpectOp::create(*this, condition, zero(getI1Type()));
}

Values Emitter::choose(Value condition, llvm::function_ref<Values()> then,
                       llvm::function_ref<Values()> otherwise) {
  if (!condition)
    return then();
  const auto side = [this](llvm::function_ref<Values()> build) {
    return [this, build](OpBuilder &, Location) { scf::YieldOp::create(*this, build()); };
  };
  return scf::IfOp::create(*this, condition, side(then), side(otherwise)).getResults();
}

scf::ForOp Emitter::repeat(Value end, int64_t step, llvm::function_ref<void(Value)> body) {
  auto loop = scf::ForOp::create(*this, zero(end.getType()), end, integer(end.getType(), step));
  setInsertionPointToStart(loop.getBody());
  body(loop.getInductionVar());
  setInsertionPointAfter(loop);
  return loop;
}

void Emitter::forLanes(Value mask, llvm::function_ref<void(Value)> body) {
  if (!mask)
    return body(i64(0));
  const Value all = arith::ExtUIOp::create(*this, getI64Type(), toBits(mask));
  const auto test = [&](OpBuilder &, Location, ValueRange left) {
    scf::ConditionOp::create(*this, compare(IntTest::ne, left[0], 0), left);
  };
  const auto step = [&](OpBuilder &, Location, ValueRange left) {
    body(LLVM::CountTrailingZerosOp::create(*this, getI64Type(), left[0], /*is_zero_poison=*/true));
    scf::YieldOp::create(*this, binary<arith::AndIOp>(left[0], subtract(left[0], 1)));
  };
  scf::WhileOp::create(*this, all.getType(), all, test, step);
}

} // namespace mote::codegen
