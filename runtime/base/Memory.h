// Memory that comes straight from the system, so that it starts as zero, grows in place and can be given
// back.
#pragma once

#include "runtime/base/RunError.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

namespace mote::runtime {

inline constexpr size_t kCacheLineBytes = 64;

/// Wide enough that a product of two sizes cannot wrap.
using ByteCount = unsigned __int128;

/// What memory is for, as an error should name it: "grid `g`".
struct Purpose {
  std::string name;
  abi::Trace trace;
};

/// Pages that cost nothing until they are written.
class Mapping {
public:
  Mapping() = default;
  Mapping(ByteCount bytes, const Purpose &purpose) { grow(bytes, purpose); }
  Mapping(Mapping &&other) noexcept { *this = std::move(other); }
  Mapping &operator=(Mapping &&other) noexcept;
  ~Mapping();

  /// Keeps the contents, which may move, and adds zeros. All mappings together must fit in `allowedMemory`:
  /// the system would grant more, and kill the process when it is used.
  void grow(ByteCount bytes, const Purpose &purpose);
  /// For an array of which each of several ranks will write only its part, and so needs room only for that.
  static Mapping sharedOut(ByteCount bytes, int ranks, const Purpose &purpose);
  /// Makes it all zero, and gives its pages back.
  void discard();

  std::byte *data() const { return start; }
  size_t size() const { return length; }

private:
  std::byte *start = nullptr;
  size_t length = 0, sharers = 1;
};

/// A loop's work space: an array that grows without initializing, and whose growth fails with a RunError.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

public:
  /// Adds `more` items with any contents, and gives the first.
  T *extend(size_t more) {
    if ((count + more) * sizeof(T) > memory.size()) [[unlikely]]
      grow(count + more);
    return data() + std::exchange(count, count + more);
  }

  void clear() {
    if (memory.size() > kAlwaysKeptBytes && count * sizeof(T) < memory.size() / 8)
      memory = {};
    count = 0;
  }

  T *data() const { return reinterpret_cast<T *>(memory.data()); }
  size_t size() const { return count; }
  T *begin() const { return data(); }
  T *end() const { return data() + count; }

private:
  static constexpr size_t kFirstBytes = 64 << 10, kAlwaysKeptBytes = 64 << 20;

  [[gnu::noinline]] void grow(size_t items) {
    memory.grow(std::max({items * sizeof(T), memory.size() * 3 / 2, kFirstBytes}), {"this loop", {}});
  }

  Mapping memory;
  size_t count = 0;
};

template <class T>
[[gnu::always_inline]] inline T load(const void *address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
[[gnu::always_inline]] inline void store(void *address, const T &value) {
  std::memcpy(address, &value, sizeof value);
}

} // namespace mote::runtime
