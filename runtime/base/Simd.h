// Portable vectors for the runtime's own hot loops.
#pragma once

#include "runtime/abi/Abi.h"

#include <limits>

namespace mote::runtime {

template <class T, int Width>
using Vector = T __attribute__((ext_vector_type(Width)));
template <class T>
using Lanes = Vector<T, abi::kChunkLanes>;

inline constexpr int kQuad = 4;
template <class T>
using Quad = Vector<T, kQuad>;
template <class T>
using Square = std::array<Quad<T>, kQuad>;

template <class T>
[[gnu::always_inline]] inline Square<T> transpose(const Square<T> &rows) {
  Quad<T> a = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  Quad<T> b = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  Quad<T> c = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  Quad<T> d = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  return {__builtin_shufflevector(a, c, 0, 1, 4, 5), __builtin_shufflevector(a, c, 2, 3, 6, 7),
          __builtin_shufflevector(b, d, 0, 1, 4, 5), __builtin_shufflevector(b, d, 2, 3, 6, 7)};
}

/// A bit for each lane in which a comparison holds.
template <class Comparison>
[[gnu::always_inline]] inline uint32_t maskOf(Comparison holds) {
  return __builtin_bit_cast(uint16_t, __builtin_convertvector(holds, Lanes<bool>));
}

/// The least lane that is not NaN. It halves the vector, where `__builtin_reduce_min` goes lane by lane.
template <class T>
[[gnu::always_inline]] inline T leastOf(Lanes<T> values) {
  auto halve = [](auto all) { return all.lo < all.hi ? all.lo : all.hi; };
  const Lanes<T> infinity = std::numeric_limits<T>::infinity(),
                 numbers = values < infinity ? values : infinity;
  [[clang::always_inline]] return halve(halve(halve(halve(numbers))));
}
template <class T>
[[gnu::always_inline]] inline T greatestOf(Lanes<T> values) {
  return -leastOf<T>(-values);
}

#ifdef __x86_64__
template <class Work>
[[gnu::target("arch=x86-64-v4"), clang::min_vector_width(512)]] auto withAvx512(Work work) {
  [[clang::always_inline]] return work();
}

template <class Work>
[[gnu::target("arch=x86-64-v3")]] auto withAvx2(Work work) {
  [[clang::always_inline]] return work();
}
#endif

/// Runs `work`, and the always-inline functions that it calls, compiled for this processor's widest vectors.
/// Clang 22's `target_clones` would do the same, but leaves constructors undefined when used in a template.
template <class Work>
auto withWidestVectors(Work work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("x86-64-v4"))
    return withAvx512(work);
  if (__builtin_cpu_supports("x86-64-v3"))
    return withAvx2(work);
#endif
  return work();
}

} // namespace mote::runtime
