// Shorthand for building low-level code. Scalars and vectors mix freely: a scalar is spread where needed.
#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"

namespace mote::codegen {

using mlir::Type;
using mlir::Value;
using mlir::ValueRange;
using Values = llvm::SmallVector<Value>;
using IntTest = mlir::arith::CmpIPredicate;
using FloatTest = mlir::arith::CmpFPredicate;

/// Fields are packed, so an 8-byte value may lie at any multiple of 4.
inline constexpr unsigned kAlignment = 4;

/// 1 for a scalar.
int64_t lanesOf(Type type);
inline int64_t lanesOf(Value value) { return value ? lanesOf(value.getType()) : 1; }
/// The most lanes among the values.
int64_t lanesOf(ValueRange values);
Type withLanes(Type type, int64_t lanes);

class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  /// An op without effect, to come back to. The end of a block would not do, since its ops are replaced.
  mlir::Operation *mark() { return i32(0).getDefiningOp(); }

  Type pointerType() { return mlir::LLVM::LLVMPointerType::get(getContext()); }
  Value integer(Type type, int64_t value);
  Value real(Type type, double value);
  Value i32(int64_t value) { return integer(getI32Type(), value); }
  Value i64(int64_t value) { return integer(getI64Type(), value); }
  Value zero(Type type);
  /// 0, 1, 2, ... across the lanes.
  Value laneNumbers(Type element, int64_t lanes);
  Value spread(Value value, int64_t lanes);
  Value lane(Value value, int64_t number);
  Value shuffle(Value first, Value second, llvm::ArrayRef<int32_t> picks);

  template <class Op>
  Value binary(Value left, Value right) {
    const int64_t lanes = std::max(lanesOf(left), lanesOf(right));
    return createOrFold<Op>(spread(left, lanes), spread(right, lanes));
  }
  template <class Op>
  Value binary(Value left, int64_t right) {
    return binary<Op>(left, integer(left.getType(), right));
  }
  Value add(Value left, auto right) { return binary<mlir::arith::AddIOp>(left, right); }
  Value subtract(Value left, auto right) { return binary<mlir::arith::SubIOp>(left, right); }
  Value multiply(Value left, auto right) { return binary<mlir::arith::MulIOp>(left, right); }
  Value divide(Value left, int64_t right) { return binary<mlir::arith::DivUIOp>(left, right); }
  Value remainder(Value left, int64_t right) { return binary<mlir::arith::RemUIOp>(left, right); }
  /// A float op that may fuse with others.
  template <class Op>
  Value fusing(Value left, Value right) {
    const int64_t lanes = std::max(lanesOf(left), lanesOf(right));
    return Op::create(*this, spread(left, lanes), spread(right, lanes), mlir::arith::FastMathFlags::contract);
  }

  Value compare(IntTest test, Value left, Value right);
  Value compare(IntTest test, Value left, int64_t right) {
    return compare(test, left, integer(left.getType(), right));
  }
  Value compare(FloatTest test, Value left, Value right);
  Value inRange(Value value, int64_t first, int64_t last);
  /// In these, a null condition is true.
  Value both(Value left, Value right);
  Value select(Value condition, Value chosen, Value other);
  Value negate(Value condition) { return binary<mlir::arith::XOrIOp>(condition, 1); }
  Value any(Value mask);
  /// An i32 with a bit per lane, and back.
  Value toBits(Value mask);
  Value fromBits(Value bits, int64_t lanes);
  /// Sign-extends or truncates.
  Value resize(Value value, unsigned bits);

  Value at(Value pointer, Value byteOffset);
  Value at(Value pointer, int64_t byteOffset) { return byteOffset ? at(pointer, i64(byteOffset)) : pointer; }
  /// In memory a bool is an i32.
  Type storedType(Type type);
  Value toStored(Value value);
  Value fromStored(Value value, Type type);
  Value load(Type type, Value pointer);
  void store(Value value, Value pointer);

  /// With a null condition, just builds `then`.
  void when(Value condition, llvm::function_ref<void()> then);
  void rarely(Value condition, llvm::function_ref<void()> then) { when(unlikely(condition), then); }
  Value unlikely(Value condition);
  Values choose(Value condition, llvm::function_ref<Values()> then, llvm::function_ref<Values()> otherwise);
  /// A loop from 0 up to `end`.
  mlir::scf::ForOp repeat(Value end, int64_t step, llvm::function_ref<void(Value)> body);
  /// A loop over the i64 numbers of a mask's lanes; with no mask, over lane 0.
  void forLanes(Value mask, llvm::function_ref<void(Value)> body);
};

} // namespace mote::codegen
