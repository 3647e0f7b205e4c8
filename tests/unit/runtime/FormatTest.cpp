// The expected texts are those of Python's `format`.
#include "runtime/core/Format.h"

#include "runtime/base/Scalars.h"

#include <cmath>
#include <gtest/gtest.h>

namespace mote::runtime {
namespace {

using abi::Scalar;

std::string real(std::string_view spec, double value) {
  return formatValue(spec, Scalar::F64, toBits(value));
}
std::string integer(std::string_view spec, int64_t value) {
  return formatValue(spec, Scalar::I64, toBits(value));
}

TEST(Format, Floats) {
  EXPECT_EQ(real("", 1.0), "1.0");
  EXPECT_EQ(real("", -0.0), "-0.0");
  EXPECT_EQ(real("", 0.1), "0.1");
  EXPECT_EQ(real("", 1000000000000000.0), "1000000000000000.0");
  EXPECT_EQ(real("", 1e+16), "1e+16");
  EXPECT_EQ(real("", 1e-05), "1e-05");
  EXPECT_EQ(real("", NAN), "nan");
  EXPECT_EQ(real("", -INFINITY), "-inf");
  EXPECT_EQ(real(".7f", 0.123456789), "0.1234568");
  EXPECT_EQ(real(".3e", 12345.678), "1.235e+04");
  EXPECT_EQ(real("E", 0.5), "5.000000E-01");
  EXPECT_EQ(real("g", 1000000.0), "1e+06");
  EXPECT_EQ(real("g", 100000.0), "100000");
  EXPECT_EQ(real("#g", 1.0), "1.00000");
  EXPECT_EQ(real(".3", 123.0), "1.23e+02");
  EXPECT_EQ(real(".3", 12.0), "12.0");
  EXPECT_EQ(real("+.1f", 2.25), "+2.2");
  EXPECT_EQ(real("z.1f", -0.01), "0.0");
  EXPECT_EQ(real(".1%", 0.256), "25.6%");
  EXPECT_EQ(real(",.2f", 1234567.891), "1,234,567.89");
  EXPECT_EQ(real("010.2f", -3.14159), "-000003.14");
  EXPECT_EQ(real("*^9.1f", 2.5), "***2.5***");
  EXPECT_EQ(real("<6", 1.5), "1.5   ");
  EXPECT_EQ(real("F", INFINITY), "INF");
}

TEST(Format, Integers) {
  EXPECT_EQ(integer("", -7), "-7");
  EXPECT_EQ(integer("5d", 42), "   42");
  EXPECT_EQ(integer("05", -42), "-0042");
  EXPECT_EQ(integer("=+6", 42), "+   42");
  EXPECT_EQ(integer("08,", 1234), "0,001,234");
  EXPECT_EQ(integer("#x", 255), "0xff");
  EXPECT_EQ(integer("#_b", 255), "0b1111_1111");
  EXPECT_EQ(integer(".2f", 3), "3.00");
  EXPECT_EQ(integer("é>4", 1), "ééé1");
  EXPECT_EQ(integer("", INT64_MIN), "-9223372036854775808");
}

TEST(Format, AnF32HasTheDigitsOfItsOwnWidth) {
  EXPECT_EQ(formatValue("", Scalar::F32, toBits(0.1F)), "0.1");
  EXPECT_EQ(formatValue(".10f", Scalar::F32, toBits(0.1F)), "0.1000000015");
}

TEST(Format, FillsFieldsAndKeepsDoubledBraces) {
  abi::Event event{.format = "{{{}}} {:3} {:6}", .values = {Scalar::Bool, Scalar::I32, Scalar::Bool}};
  EXPECT_EQ(formatEvent(event, std::array{toBits(1), toBits(-2), toBits(0)}), "{true}  -2 false ");
}

} // namespace
} // namespace mote::runtime
