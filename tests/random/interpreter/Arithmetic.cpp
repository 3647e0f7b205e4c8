#include "tests/random/interpreter/Arithmetic.h"

#include <bit>
#include <cmath>
#include <fmt/format.h>

namespace mote::oracle {
namespace {

using enum Operator;

/// Bits of the significand that must stay unused, since a sum in another order has other partial results.
constexpr int kSpareBits = 3;

int widthOf(Type type) { return type == Type::I64 ? 64 : 32; }
int digitsOf(Type type) { return type == Type::F64 ? 53 : 24; }

Constant makeFloat(Type type, double value) {
  return {.type = type, .number = type == Type::F32 ? double(float(value)) : value};
}

/// The value of the lowest bit that is set: 0.25 for 2.75.
double lowestBit(double value) {
  const double cleared =
      std::bit_cast<double>(std::bit_cast<uint64_t>(value) & (std::bit_cast<uint64_t>(value) - 1));
  const bool isPowerOfTwo = std::bit_cast<uint64_t>(value) << 12 == 0;
  return std::abs(isPowerOfTwo ? value : value - cleared);
}

Constant convert(Constant value, Type type) {
  if (!isFloat(value.type) && !isFloat(type))
    return makeInteger(type, value.integer);
  if (!isFloat(value.type))
    return makeFloat(type, type == Type::F32 ? float(value.integer) : double(value.integer));
  if (isFloat(type))
    return makeFloat(type, value.number);
  const double limit = std::ldexp(1.0, widthOf(type) - 1);
  return makeInteger(type, int64_t(std::abs(value.number) < limit ? value.number : -limit));
}

template <class T>
bool compare(Operator op, T a, T b) {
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

uint64_t power(uint64_t base, int64_t exponent) {
  if (exponent <= 0)
    return 1;
  return (exponent % 2 == 1 ? base : 1) * power(base * base, exponent / 2);
}

/// In 128 bits nothing overflows, so wrapping is left to the caller.
__int128 onIntegers(Operator op, int width, __int128 a, __int128 b) {
  const __int128 divisor = b == 0 ? 1 : b;
  const auto modulo = [&] { return (a % divisor + divisor) % divisor; };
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
  case Power:
    return power(uint64_t(a), int64_t(b));
  case And:
    return a & b;
  case Or:
    return a | b;
  case Xor:
    return a ^ b;
  case ShiftLeft:
    return a << (b & (width - 1));
  case ShiftRight:
    return a >> (b & (width - 1));
  case FloorDivide:
    return (a - modulo()) / divisor;
  case Modulo:
    return modulo();
  default:
    throw std::logic_error("not an operator on integers");
  }
}

/// A double has over twice the digits of a float, so rounding twice gives the same as rounding once.
double onFloats(Operator op, double a, double b) {
  switch (op) {
  case Negate:
    return -a;
  case Add:
    return a + b;
  case Subtract:
    return a - b;
  case Multiply:
    return a * b;
  case Divide:
    return a / b;
  case Min:
    return std::isnan(b) ? b : std::min(a, b);
  case Max:
    return std::isnan(b) ? b : std::max(a, b);
  case Power:
    return std::pow(a, b);
  case Remainder:
    return std::fmod(a, b);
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
    throw std::logic_error("not an operator on floats");
  }
}

uint64_t splitMix(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// With the default seed, zero.
Constant draw(Type type, llvm::ArrayRef<Constant> counters) {
  uint64_t hash = splitMix(0);
  for (const Constant &counter : counters)
    hash = splitMix(hash ^ uint64_t(counter.integer));
  return makeFloat(type, std::ldexp(double(hash >> (64 - digitsOf(type))), -digitsOf(type)));
}

} // namespace

Constant makeInteger(Type type, int64_t value) {
  return {.type = type,
          .integer = type == Type::I64   ? value
                     : type == Type::I32 ? int32_t(value)
                                         : value & 1};
}

void requireExact(Operator op, Type type, double a, double b) {
  if (op != Add && op != Subtract && op != Multiply)
    return;
  if (a == 0 || b == 0 || !std::isfinite(a) || !std::isfinite(b))
    return;
  const double unitsOfA = std::abs(a) / lowestBit(a), unitsOfB = std::abs(b) / lowestBit(b);
  if (op == Multiply && (unitsOfA == 1 || unitsOfB == 1))
    return;
  const double units = op == Multiply ? unitsOfA * unitsOfB
                                      : (std::abs(a) + std::abs(b)) / std::min(lowestBit(a), lowestBit(b));
  if (units >= double(uint64_t{1} << (digitsOf(type) - kSpareBits)))
    throw Undecided("the result may depend on rounding");
}

Constant compute(Operator op, Type result, llvm::ArrayRef<Constant> operands) {
  const Constant &a = operands.front(), &b = operands.back();
  switch (op) {
  case Convert:
    return convert(a, result);
  case Saturate:
    return makeInteger(result, std::clamp<int64_t>(a.integer, INT32_MIN, INT32_MAX));
  case Random:
    return draw(result, operands);
  default:
    break;
  }
  if (isComparison(op))
    return makeInteger(result,
                       isFloat(a.type) ? compare(op, a.number, b.number) : compare(op, a.integer, b.integer));
  if (!isFloat(result))
    return makeInteger(result, int64_t(onIntegers(op, widthOf(result), a.integer, b.integer)));
  return makeFloat(result, onFloats(op, a.number, b.number));
}

std::string spell(Constant value) {
  if (value.type == Type::Bool)
    return value.integer != 0 ? "true" : "false";
  if (!isFloat(value.type))
    return fmt::to_string(value.integer);
  if (std::isnan(value.number))
    return "nan";
  const std::string text =
      value.type == Type::F32 ? fmt::to_string(float(value.number)) : fmt::to_string(value.number);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

} // namespace mote::oracle
