#include "compiler/frontend/irgen/ScalarEmitter.h"

#include "compiler/dialect/Dialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace mote::frontend {

namespace arith = mlir::arith;
namespace math = mlir::math;
using mlir::Value;
using enum Operator;

mlir::Type typeOf(mlir::Builder &builder, Type type) {
  assert(type != Type::AnyInt && type != Type::AnyFloat && "a checked program has settled every width");
  if (isFloat(type))
    return type == Type::F32 ? builder.getF32Type() : builder.getF64Type();
  return builder.getIntegerType(type == Type::Bool ? 1 : type == Type::I32 ? 32 : 64);
}

mlir::TypedAttr attributeOf(mlir::Builder &builder, Constant constant) {
  const mlir::Type type = typeOf(builder, constant.type);
  if (isFloat(constant.type))
    return builder.getFloatAttr(type, constant.number);
  return builder.getIntegerAttr(type, constant.integer);
}

mlir::Location locationOf(mlir::Builder &builder, Location where) {
  return mlir::FileLineColLoc::get(builder.getContext(), where.source->name, where.line(), where.column());
}

mlir::ArrayAttr groupsOf(mlir::Builder &builder, llvm::ArrayRef<Parameter> tensors) {
  llvm::SmallVector<mlir::Attribute> groups;
  for (const auto &[name, type] : tensors)
    groups.push_back(
        builder.getDictionaryAttr({builder.getNamedAttr("name", builder.getStringAttr(name)),
                                   builder.getNamedAttr("shape", builder.getDenseI64ArrayAttr(type.shape))}));
  return builder.getArrayAttr(groups);
}

Value ScalarEmitter::constant(mlir::TypedAttr value) {
  Value &made = constants[value];
  if (!made) {
    auto atEntry = mlir::OpBuilder::atBlockBegin(&entry);
    made = arith::ConstantOp::create(atEntry, entry.getParentOp()->getLoc(), value);
  }
  return made;
}

Value ScalarEmitter::convert(Value value, mlir::Type type) {
  const mlir::Type from = value.getType();
  const bool widens = type.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth();
  if (from == type)
    return value;
  if (from.isInteger(1) && type.isFloat())
    return make<arith::SelectOp>(value, constant(builder.getFloatAttr(type, 1)),
                                 constant(builder.getFloatAttr(type, 0)));
  if (from.isInteger(1))
    return make<arith::ExtUIOp>(type, value);
  if (from.isInteger() && type.isInteger())
    return widens ? make<arith::ExtSIOp>(type, value) : make<arith::TruncIOp>(type, value);
  if (from.isInteger())
    return make<arith::SIToFPOp>(type, value);
  if (type.isInteger())
    return make<ToIntOp>(type, value);
  return widens ? make<arith::ExtFOp>(type, value) : make<arith::TruncFOp>(type, value);
}

Value ScalarEmitter::compare(Operator op, Value a, Value b) {
  using Float = arith::CmpFPredicate;
  using Integer = arith::CmpIPredicate;
  static constexpr std::pair<Float, Integer> kPredicates[] = {
      {Float::OEQ, Integer::eq},  {Float::UNE, Integer::ne},  {Float::OLT, Integer::slt},
      {Float::OLE, Integer::sle}, {Float::OGT, Integer::sgt}, {Float::OGE, Integer::sge}};
  const auto [onFloats, onIntegers] = kPredicates[int(op) - int(Equal)];
  return a.getType().isFloat() ? make<arith::CmpFOp>(onFloats, a, b) : make<arith::CmpIOp>(onIntegers, a, b);
}

Value ScalarEmitter::compute(Operator op, mlir::Type result, mlir::ValueRange operands) {
  const Value a = operands.front();
  const Value b = operands.back();
  switch (op) {
  case Convert:
    return convert(a, result);
  case Saturate:
    return convert(
        compute(Min, compute(Max, a, integer(a.getType(), INT32_MIN)), integer(a.getType(), INT32_MAX)),
        result);
  case Select:
    return make<arith::SelectOp>(a, operands[1], b);
  case Pick:
    return make<PickOp>(result, a, operands.drop_front());
  case Random:
    return make<RandomOp>(result, a, operands[1], b);
  default:
    return isComparison(op)   ? compare(op, a, b)
           : result.isFloat() ? computeFloat(op, a, b)
                              : computeInteger(op, a, b);
  }
}

Value ScalarEmitter::computeFloat(Operator op, Value a, Value b) {
  switch (op) {
  case Negate:
    return make<arith::NegFOp>(a);
  case Add:
    return make<arith::AddFOp>(a, b);
  case Subtract:
    return make<arith::SubFOp>(a, b);
  case Multiply:
    return make<arith::MulFOp>(a, b);
  // Folding could swap the operands, and in a tie the first gives the derivative.
  case Min:
    return arith::MinimumFOp::create(builder, a, b);
  case Max:
    return arith::MaximumFOp::create(builder, a, b);
  case Detach:
    return make<FollowOp>(a.getType(), a, Value());
  case Follow:
    return make<FollowOp>(a.getType(), a, b);
  case Power:
    return make<math::PowFOp>(a, b);
  case Divide:
    return make<arith::DivFOp>(a, b);
  case Remainder:
    return make<arith::RemFOp>(a, b);
  case Atan2:
    return make<math::Atan2Op>(a, b);
  case Abs:
    return make<math::AbsFOp>(a);
  case Floor:
    return make<math::FloorOp>(a);
  case Ceil:
    return make<math::CeilOp>(a);
  case Round:
    return make<math::RoundEvenOp>(a);
  case Sqrt:
    return make<math::SqrtOp>(a);
  case Exp:
    return make<math::ExpOp>(a);
  case Log:
    return make<math::LogOp>(a);
  case Sin:
    return make<math::SinOp>(a);
  case Cos:
    return make<math::CosOp>(a);
  case Tan:
    return make<math::TanOp>(a);
  case Asin:
    return make<math::AsinOp>(a);
  case Acos:
    return make<math::AcosOp>(a);
  case Atan:
    return make<math::AtanOp>(a);
  case Tanh:
    return make<math::TanhOp>(a);
  case Sinh:
    return make<math::SinhOp>(a);
  case Cosh:
    return make<math::CoshOp>(a);
  case Log2:
    return make<math::Log2Op>(a);
  case Log10:
    return make<math::Log10Op>(a);
  case Cbrt:
    return make<math::CbrtOp>(a);
  case Erf:
    return make<math::ErfOp>(a);
  case Erfc:
    return make<math::ErfcOp>(a);
  default:
    llvm_unreachable("not an operator on floats");
  }
}

Value ScalarEmitter::computeInteger(Operator op, Value a, Value b) {
  const mlir::Type type = a.getType();
  const auto shiftCount = [&] {
    return make<arith::AndIOp>(b, integer(type, type.getIntOrFloatBitWidth() - 1));
  };
  switch (op) {
  case Negate:
    return make<arith::SubIOp>(integer(type, 0), a);
  case Add:
    return make<arith::AddIOp>(a, b);
  case Subtract:
    return make<arith::SubIOp>(a, b);
  case Multiply:
    return make<arith::MulIOp>(a, b);
  case Min:
    return make<arith::MinSIOp>(a, b);
  case Max:
    return make<arith::MaxSIOp>(a, b);
  case Power:
    return power(a, b);
  case And:
    return make<arith::AndIOp>(a, b);
  case Or:
    return make<arith::OrIOp>(a, b);
  case Xor:
    return make<arith::XOrIOp>(a, b);
  case ShiftLeft:
    return make<arith::ShLIOp>(a, shiftCount());
  case ShiftRight:
    return make<arith::ShRSIOp>(a, shiftCount());
  case FloorDivide:
  case Modulo:
    return divide(op, a, b);
  default:
    llvm_unreachable("not an operator on integers");
  }
}

Value ScalarEmitter::divide(Operator op, Value a, Value b) {
  const auto number = [&](int64_t value) { return integer(a.getType(), value); };
  if (llvm::APInt known;
      mlir::matchPattern(b, mlir::m_ConstantInt(&known)) && known.isStrictlyPositive() && known.isPowerOf2())
    return op == Modulo ? compute(And, a, number(known.getSExtValue() - 1))
                        : compute(ShiftRight, a, number(known.logBase2()));
  // The hardware traps on a divisor of zero, and on the minimum divided by -1.
  const Value negates = compare(Equal, b, number(-1));
  const Value divisor =
      make<arith::SelectOp>(compute(Or, negates, compare(Equal, b, number(0))), number(1), b);
  const Value remainder = make<arith::RemSIOp>(a, divisor);
  const Value roundedUp =
      make<arith::SelectOp>(compare(Less, divisor, number(0)), compare(Greater, remainder, number(0)),
                            compare(Less, remainder, number(0)));
  if (op == Modulo)
    return make<arith::SelectOp>(roundedUp, compute(Add, remainder, divisor), remainder);
  const Value dividend = make<arith::SelectOp>(negates, compute(Subtract, number(0), a), a);
  return compute(Subtract, make<arith::DivSIOp>(dividend, divisor), convert(roundedUp, a.getType()));
}

/// Squares and multiplies, once per bit of the exponent.
Value ScalarEmitter::power(Value base, Value exponent) {
  const mlir::Type type = base.getType();
  const Value none = integer(type, 0);
  const Value one = integer(type, 1);
  const Value bits = compute(Max, exponent, none);
  const auto step = [&](mlir::OpBuilder &, mlir::Location, Value bit, mlir::ValueRange carried) {
    const Value isSet = compare(NotEqual, compute(And, compute(ShiftRight, bits, bit), one), none);
    const Value product = make<arith::SelectOp>(isSet, compute(Multiply, carried[0], carried[1]), carried[0]);
    mlir::scf::YieldOp::create(builder, mlir::ValueRange{product, compute(Multiply, carried[1], carried[1])});
  };
  return mlir::scf::ForOp::create(builder, none, integer(type, type.getIntOrFloatBitWidth() - 1), one,
                                  mlir::ValueRange{one, base}, step)
      .getResult(0);
}

} // namespace mote::frontend
