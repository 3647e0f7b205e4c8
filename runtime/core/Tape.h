// A stack of values and of parts of the state, in one stretch of memory that is used again from call to call.
#pragma once

#include "runtime/abi/Description.h"
#include "runtime/base/FunctionRef.h"
#include "runtime/base/Memory.h"
#include "runtime/core/Keeping.h"

#include <deque>
#include <span>

namespace mote::runtime {

class Life;

class Tape {
public:
  /// A height of the stack.
  struct Mark {
    size_t bytes = 0, parts = 0;
    /// The bytes with those of the notes.
    int64_t weight = 0;
  };

  explicit Tape(Life &life) : life(life) {}

  Mark top() const { return height; }
  /// What pushing these would add to the weight.
  int64_t weigh(const abi::Parts &parts, size_t values = 0) const;

  void push(const abi::Parts &parts, std::span<const uint64_t> values = {});
  /// Throws a RunError unless the same were pushed last, above the floor.
  void pop(const abi::Parts &parts, std::span<uint64_t> values, Mark floor);
  /// Brings back what was pushed at a mark, and leaves it there.
  void read(Mark at, const abi::Parts &parts, FunctionRef<Return(const abi::Part &)> what) const;

  void dropTo(Mark mark);
  /// Moves the parts between two marks down to `target`, and gives where they end. No values may lie below
  /// them, and `dropTo` must follow.
  Mark moveDown(Mark begin, Mark end, Mark target);

private:
  struct Kept {
    const abi::Part *part;
    Note note;
    size_t bytes, noteBytes;
    /// Of a grid that can be resized.
    std::shared_ptr<const abi::Extent> extent;
  };

  KeptSize sizeOf(const abi::Part &part) const;
  std::byte *extend(size_t bytes);
  void bringBack(const Kept &kept, const std::byte *bytes, Return what) const;

  Life &life;
  Mapping memory;
  std::deque<Kept> kept;
  Mark height;
};

} // namespace mote::runtime
