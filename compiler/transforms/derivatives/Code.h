// A builder for the code of derivatives, and what all who use it share.
#pragma once

#include "compiler/analysis/Effects.h"
#include "compiler/dialect/Schema.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Builders.h"

namespace mote::derivatives {

using llvm::ArrayRef;
using llvm::function_ref;
using llvm::SmallVector;
using mlir::Block;
using mlir::FlatSymbolRefAttr;
using mlir::Operation;
using mlir::Type;
using mlir::Value;
using mlir::ValueRange;
using IntTest = mlir::arith::CmpIPredicate;
using FloatTest = mlir::arith::CmpFPredicate;
using Values = SmallVector<Value>;

/// What cannot be differentiated. The pass reports it, and leaves the module in no usable state.
struct Refusal {
  mlir::Location where;
  std::string reason;
};

/// What lasts through one run of the pass.
struct Context {
  Context(mlir::ModuleOp module, bool checksFinite);

  /// The hidden column that has a column's derivative, or what else `suffix` names.
  ColumnAttr partnerOf(ColumnAttr column, llvm::StringRef suffix, Type type = nullptr);
  ColumnAttr adjointOf(ColumnAttr column);
  Type typeOf(ColumnAttr column) const { return schema.field(column.getField()).getElementType(); }
  FlatSymbolRefAttr ownerOf(ColumnAttr column) const { return schema.ownerOf(column.getField()); }
  /// A hidden field of one entry.
  ColumnAttr hiddenColumn(FlatSymbolRefAttr owner, const llvm::Twine &name, Type type);

  Schema schema;
  mlir::Builder types;
  const bool checksFinite;
  /// Numbers that no array or variable has yet.
  unsigned nextArray = 0;
  int64_t nextLocal = 0;
};

/// A variable, which Locals.h turns into values. It must be set before a region that sets or gets it.
struct Local {
  int64_t number = -1;
  Type type;
  explicit operator bool() const { return number >= 0; }
};

inline bool isFloat(Value value) { return llvm::isa<mlir::FloatType>(value.getType()); }

class Code : public mlir::ImplicitLocOpBuilder {
public:
  /// Builds in front of `before`.
  Code(Context &context, Operation *before)
      : ImplicitLocOpBuilder(before->getLoc(), before), context(context) {}

  template <class Op>
  Value make(auto... operands) {
    return createOrFold<Op>(operands...);
  }
  Value real(Type type, double value) { return make<mlir::arith::ConstantOp>(getFloatAttr(type, value)); }
  Value integer(Type type, int64_t value) {
    return make<mlir::arith::ConstantOp>(getIntegerAttr(type, value));
  }
  Value i32(int64_t value) { return integer(getI32Type(), value); }
  Value zero(Type type) { return buildZero(*this, getLoc(), type); }
  /// The zero that an addition leaves no trace of.
  Value emptySum(Type type) { return real(type, -0.0); }

  /// These take floats or integers. In a sum, null stands for zero.
  Value add(Value a, Value b);
  Value subtract(Value a, Value b);
  Value multiply(Value a, Value b);
  Value divide(Value a, Value b) { return make<mlir::arith::DivFOp>(a, b); }
  Value negate(Value a) { return make<mlir::arith::NegFOp>(a); }
  Value convert(Value value, Type type);
  Value compare(IntTest test, Value a, Value b) { return make<mlir::arith::CmpIOp>(test, a, b); }
  Value compare(FloatTest test, Value a, Value b) { return make<mlir::arith::CmpFOp>(test, a, b); }
  Value isZero(Value value);
  /// Null stands for true.
  Value both(Value a, Value b) { return a && b ? make<mlir::arith::AndIOp>(a, b) : a ? a : b; }
  Value either(Value a, Value b) { return make<mlir::arith::OrIOp>(a, b); }
  Value select(Value condition, Value a, Value b) { return make<mlir::arith::SelectOp>(condition, a, b); }
  Value follow(Value value, Value model) { return make<FollowOp>(value.getType(), value, model); }

  Value load(ColumnAttr column, ValueRange indices = {}, bool own = false);
  StoreOp store(ColumnAttr column, ValueRange indices, Value value, bool own = false);
  void accumulate(ColumnAttr column, ValueRange indices, Value value, Combiner combiner = Combiner::Add);
  void addTo(ColumnAttr column, ValueRange indices, Value value, bool own);
  /// Gives the entry, and leaves zero.
  Value take(ColumnAttr column, ValueRange indices, bool own);

  Local declare(Value first);
  Value get(Local local);
  void set(Local local, Value value);
  void addTo(Local local, Value value) { set(local, add(get(local), value)); }
  /// Adds one, and gives what it was.
  Value count(Local local);

  mlir::scf::IfOp ifThen(Value condition, function_ref<void()> body);
  void forRange(Value first, Value end, function_ref<void(Value)> body);
  void whileTrue(function_ref<Value()> test, function_ref<void()> body);
  ParallelLoop forElements(FlatSymbolRefAttr owner, function_ref<void(ValueRange)> body);
  /// A parallel loop over the same elements as another, with no totals.
  ParallelLoop forSameElements(ParallelLoop model, function_ref<void(ValueRange)> body);
  /// Runs `body` once in serial code for a global, and otherwise in a loop.
  void forOwner(FlatSymbolRefAttr owner, function_ref<void(ValueRange, bool own)> body);
  /// Zeroes the fields of some columns.
  void clearFields(const Columns &columns);

  Context &context;
};

/// Replaces an op with one that has the same regions, and some more results.
Operation *appendResults(Operation *op, mlir::TypeRange types);
/// The same for a parallel loop. The loop that it gives has the new totals last.
ParallelLoop appendTotals(ParallelLoop loop, mlir::TypeRange types, ArrayRef<Combiner> combiners = {});

/// Such as "body.x g.m".
std::string nameFields(const Columns &columns);

} // namespace mote::derivatives
