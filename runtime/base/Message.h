// Bytes on their way between ranks.
#pragma once

#include "runtime/base/Memory.h"

#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

namespace mote::runtime {

/// Items are taken in the order in which they were put. Each is padded to whole words.
class Message {
public:
  /// Adds room with any contents. It lasts until more is added.
  std::byte *extend(size_t bytes) {
    const size_t more = wordsFor(bytes);
    if (length + more > capacity)
      reserve(std::max(length + more, 2 * capacity));
    if (bytes % sizeof(uint64_t))
      storage[length + more - 1] = 0;
    return reinterpret_cast<std::byte *>(storage.get() + std::exchange(length, length + more));
  }
  template <class T>
  void put(const T &item) {
    static_assert(std::is_trivially_copyable_v<T>);
    store(extend(sizeof item), item);
  }
  /// With their number.
  void putAll(const std::ranges::contiguous_range auto &items) {
    put(std::size(items));
    putBytes(std::as_bytes(std::span(items)));
  }
  void putBytes(std::span<const std::byte> bytes) {
    std::copy_n(bytes.data(), bytes.size(), extend(bytes.size()));
  }

  /// What these give lasts as long as the message.
  const std::byte *takeBytes(size_t bytes) {
    return reinterpret_cast<std::byte *>(storage.get() + std::exchange(taken, taken + wordsFor(bytes)));
  }
  template <class T>
  T take() {
    return load<T>(takeBytes(sizeof(T)));
  }
  template <class T>
  std::span<const T> takeAll() {
    static_assert(alignof(T) <= alignof(uint64_t));
    const auto count = take<size_t>();
    return {reinterpret_cast<const T *>(takeBytes(count * sizeof(T))), count};
  }
  std::string_view takeText() {
    const std::span<const char> letters = takeAll<char>();
    return {letters.data(), letters.size()};
  }
  bool hasMore() const { return taken < length; }

  std::span<uint64_t> words() const { return {storage.get(), length}; }
  Message copy() const {
    Message other;
    other.putBytes(std::as_bytes(words()));
    return other;
  }

private:
  static size_t wordsFor(size_t bytes) { return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t); }
  void reserve(size_t words) {
    auto larger = std::make_unique_for_overwrite<uint64_t[]>(words);
    std::copy_n(storage.get(), length, larger.get());
    storage = std::move(larger);
    capacity = words;
  }

  std::unique_ptr<uint64_t[]> storage;
  size_t length = 0, capacity = 0, taken = 0;
};

/// Messages by the rank that they are for, or from.
using Mail = std::map<int, Message>;

} // namespace mote::runtime
