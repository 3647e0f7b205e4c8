// A sum of doubles without rounding, which therefore has no order.
#pragma once

#include <array>
#include <cstdint>

namespace mote::runtime {

class ExactSum {
public:
  void add(double term);
  void add(const ExactSum &other);
  /// The nearest double, with ties to even.
  double rounded() const;

private:
  static constexpr int kLimbBits = 32, kLimbs = 64, kLeastExponent = -1074;

  /// Limb k counts in units of 2^(kLeastExponent + k * kLimbBits), and has room for 2^42 terms.
  std::array<__int128, kLimbs> limbs{};
  int lowest = kLimbs, highest = 0;
  double nonFinite = 0;
};

} // namespace mote::runtime
