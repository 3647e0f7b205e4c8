#include "compiler/frontend/sema/Fold.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

namespace mote::frontend {

using enum Operator;

static unsigned bitsOf(Type type) { return type == Type::I32 ? 32 : 64; }

/// An `f32` result is worked out in `f64` and rounded, which is exact for `+ - * /` and `sqrt`.
static Constant rounded(double value, Type type) {
  return {.type = type, .number = type == Type::F32 ? double(float(value)) : value};
}

static Constant wrapped(__int128 exact, Type type) {
  const int64_t value = llvm::SignExtend64(uint64_t(exact), bitsOf(type));
  return {.type = type, .wrapped = value != exact, .integer = value};
}

Constant convertConstant(Constant value, Type type) {
  if (type == Type::Bool)
    return boolean(isFloat(value.type) ? value.number != 0 : value.integer != 0);
  if (isFloat(type) && isFloat(value.type))
    return rounded(value.number, type);
  if (isFloat(type))
    return rounded(type == Type::F32 ? double(float(value.integer)) : double(value.integer), type);
  if (!isFloat(value.type)) {
    Constant result = wrapped(value.integer, type);
    result.wrapped |= value.wrapped;
    return result;
  }
  const double limit = std::ldexp(1, int(bitsOf(type)) - 1);
  const double whole = std::trunc(value.number);
  return integer(int64_t(whole >= -limit && whole < limit ? whole : -limit), type);
}

template <class Number>
static bool compare(Operator op, Number a, Number b) {
  switch (op) {
  case Equal:
    return a == b;
  case NotEqual:
    return a != b;
  case Less:
    return a < b;
  case LessEqual:
    return a <= b;
  case Greater:
    return a > b;
  default:
    return a >= b;
  }
}

static Constant integerPower(int64_t base, int64_t exponent, Type type) {
  if (exponent <= 0)
    return integer(1, type);
  const Constant root = integerPower(base, exponent / 2, type);
  const Constant square = fold(Multiply, type, {root, root});
  return exponent % 2 == 0 ? square : fold(Multiply, type, {square, integer(base, type)});
}

static __int128 exactInteger(Operator op, __int128 a, __int128 b, unsigned bits) {
  const __int128 divisor = b == 0 ? 1 : b;
  const auto floorQuotient = [&] { return a / divisor - (a % divisor != 0 && (a < 0) != (divisor < 0)); };
  switch (op) {
  case Negate:
    return -a;
  case Add:
    return a + b;
  case Subtract:
    return a - b;
  case Multiply:
    return a * b;
  case Min:
    return std::min(a, b);
  case Max:
    return std::max(a, b);
  case And:
    return a & b;
  case Or:
    return a | b;
  case Xor:
    return a ^ b;
  case ShiftLeft:
    return a << (b & (bits - 1));
  case ShiftRight:
    return a >> (b & (bits - 1));
  case FloorDivide:
    return floorQuotient();
  case Modulo:
    return a - floorQuotient() * divisor;
  default:
    llvm_unreachable("not an operator on integers");
  }
}

static double foldFloat(Operator op, double a, double b) {
  switch (op) {
  case Negate:
    return -a;
  case Add:
    return a + b;
  case Subtract:
    return a - b;
  case Multiply:
    return a * b;
  case Min:
    return a < b || std::isnan(a) ? a : b;
  case Max:
    return a > b || std::isnan(a) ? a : b;
  case Power:
    return std::pow(a, b);
  case Divide:
    return a / b;
  case Remainder:
    return std::fmod(a, b);
  case Detach:
  case Follow:
    return a;
  case Atan2:
    return std::atan2(a, b);
  case Abs:
    return std::abs(a);
  case Floor:
    return std::floor(a);
  case Ceil:
    return std::ceil(a);
  case Round:
    return std::nearbyint(a);
  case Sqrt:
    return std::sqrt(a);
  case Exp:
    return std::exp(a);
  case Log:
    return std::log(a);
  case Sin:
    return std::sin(a);
  case Cos:
    return std::cos(a);
  case Tan:
    return std::tan(a);
  case Asin:
    return std::asin(a);
  case Acos:
    return std::acos(a);
  case Atan:
    return std::atan(a);
  case Tanh:
    return std::tanh(a);
  case Sinh:
    return std::sinh(a);
  case Cosh:
    return std::cosh(a);
  case Log2:
    return std::log2(a);
  case Log10:
    return std::log10(a);
  case Cbrt:
    return std::cbrt(a);
  case Erf:
    return std::erf(a);
  case Erfc:
    return std::erfc(a);
  default:
    llvm_unreachable("not an operator on floats");
  }
}

Constant fold(Operator op, Type result, llvm::ArrayRef<Constant> operands) {
  const Constant a = operands.front();
  const Constant b = operands.back();
  if (op == Convert)
    return convertConstant(a, result);
  if (op == Saturate)
    return integer(std::clamp<int64_t>(a.integer, INT32_MIN, INT32_MAX), result);
  if (op == Select)
    return operands[a.integer != 0 ? 1 : 2];
  if (op == Pick)
    return operands[uint64_t(a.integer) < operands.size() - 1 ? a.integer + 1 : 1];
  if (isComparison(op))
    return boolean(isFloat(a.type) ? compare(op, a.number, b.number) : compare(op, a.integer, b.integer));
  if (isFloat(result))
    return rounded(foldFloat(op, a.number, b.number), result);
  Constant value = op == Power ? integerPower(a.integer, b.integer, result)
                               : wrapped(exactInteger(op, a.integer, b.integer, bitsOf(result)), result);
  const bool shiftsOut = op == ShiftLeft && b.integer >= bitsOf(result);
  // A remainder or a mask of a wrapped value, as in a hash, is a fair size again.
  value.wrapped |= op != Modulo && op != And && (a.wrapped || b.wrapped || shiftsOut);
  return value;
}

} // namespace mote::frontend
