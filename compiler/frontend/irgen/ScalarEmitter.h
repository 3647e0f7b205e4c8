// Scalar types, constants and operators, as `arith` and `math` ops that are defined for all operands.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"

#include "mlir/IR/Builders.h"

namespace mote::frontend {

mlir::Type typeOf(mlir::Builder &builder, Type type);
mlir::TypedAttr attributeOf(mlir::Builder &builder, Constant constant);
mlir::Location locationOf(mlir::Builder &builder, Location where);
/// An array of `{name, shape}`, which says how some scalars group into tensors.
mlir::ArrayAttr groupsOf(mlir::Builder &builder, llvm::ArrayRef<Parameter> tensors);

class ScalarEmitter {
public:
  /// Each constant is made once, at the start of `entry`.
  ScalarEmitter(mlir::ImplicitLocOpBuilder &builder, mlir::Block &entry) : builder(builder), entry(entry) {}

  mlir::Value constant(Constant value) { return constant(attributeOf(builder, value)); }
  mlir::Value integer(mlir::Type type, int64_t value) {
    return constant(builder.getIntegerAttr(type, value));
  }
  mlir::Value compute(Operator op, mlir::Type result, mlir::ValueRange operands);
  /// For an operator whose result has the type of its operands.
  mlir::Value compute(Operator op, mlir::Value a, mlir::Value b) { return compute(op, a.getType(), {a, b}); }
  mlir::Value compare(Operator op, mlir::Value a, mlir::Value b);

private:
  template <class Op, class... Arguments>
  mlir::Value make(Arguments... arguments) {
    return builder.createOrFold<Op>(arguments...);
  }

  mlir::Value constant(mlir::TypedAttr value);
  mlir::Value convert(mlir::Value value, mlir::Type type);
  mlir::Value computeFloat(Operator op, mlir::Value a, mlir::Value b);
  mlir::Value computeInteger(Operator op, mlir::Value a, mlir::Value b);
  mlir::Value divide(Operator op, mlir::Value a, mlir::Value b);
  mlir::Value power(mlir::Value base, mlir::Value exponent);

  mlir::ImplicitLocOpBuilder &builder;
  mlir::Block &entry;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
};

} // namespace mote::frontend
