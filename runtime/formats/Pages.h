// Cuts bytes, of which each rank has a slice, at places that do not depend on the number of ranks.
#pragma once

#include "runtime/base/Ranks.h"

namespace mote::io {

/// The pages whose first byte this rank holds. Only the last page of all may be short.
class Pages {
public:
  static constexpr int64_t kBytes = 1 << 20;

  /// All ranks make one together. The slice must outlive it.
  Pages(runtime::Ranks &ranks, std::span<const std::byte> slice);

  int64_t wholeBytes() const { return whole; }
  /// How many pages the ranks before this one have.
  int64_t before() const { return first; }
  int64_t count() const;
  /// Counts from this rank's first.
  std::span<const std::byte> operator[](int64_t page) const;

private:
  int64_t whole = 0, first = 0;
  std::span<const std::byte> own;
  /// The last page, if it goes on in later ranks.
  std::vector<std::byte> completed;
};

} // namespace mote::io
