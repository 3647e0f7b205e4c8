#include "runtime/core/Tape.h"

#include "runtime/base/RunError.h"
#include "runtime/core/Life.h"

#include <algorithm>
#include <ranges>

namespace mote::runtime {

/// Whole lines are copied faster. A part has this much more room than it needs, and starts on one.
static constexpr size_t kSlack = kCacheLineBytes;

static size_t aligned(size_t offset) { return offset + -offset % kCacheLineBytes; }

KeptSize Tape::sizeOf(const abi::Part &part) const {
  const KeptSize size = part.owner == abi::OwnerId() ? KeptSize{part.columns.size() * abi::kSlotBytes}
                                                     : life.backend().sizeToKeep(part);
  return {aligned(size.bytes) + kSlack, size.noteBytes + sizeof(Kept)};
}

int64_t Tape::weigh(const abi::Parts &parts, size_t values) const {
  size_t weight = values * abi::kSlotBytes;
  for (const abi::Part &part : parts) {
    const KeptSize size = sizeOf(part);
    weight += size.bytes + size.noteBytes;
  }
  return int64_t(weight);
}

std::byte *Tape::extend(size_t bytes) {
  constexpr size_t kFirstBytes = 64 << 10;
  if (const size_t needed = height.bytes + bytes; needed > memory.size())
    memory.grow(std::max(needed + needed / 4, kFirstBytes), {"what a gradient keeps", {}});
  height.weight += int64_t(bytes);
  return memory.data() + std::exchange(height.bytes, height.bytes + bytes);
}

void Tape::push(const abi::Parts &parts, std::span<const uint64_t> values) {
  for (const abi::Part &part : parts) {
    const KeptSize size = sizeOf(part);
    const size_t start = aligned(height.bytes);
    extend(size.bytes);
    std::byte *bytes = memory.data() + start;
    Kept &added = kept.emplace_back(Kept{&part, nullptr, size.bytes, size.noteBytes});
    ++height.parts;
    height.weight += int64_t(size.noteBytes);
    if (part.owner == abi::OwnerId()) {
      for (const int column : part.columns)
        store(std::exchange(bytes, bytes + abi::kSlotBytes), life.readGlobal(column));
      continue;
    }
    added.note = life.backend().keep(part, bytes);
    if (const abi::Grid *grid = part.owner.isGrid() ? &life.description.grids[part.owner.number] : nullptr;
        grid && grid->isResizable())
      added.extent = std::make_shared<abi::Extent>(grid->extent());
  }
  std::ranges::copy(std::as_bytes(values), extend(values.size_bytes()));
}

void Tape::bringBack(const Kept &saved, const std::byte *bytes, Return what) const {
  const abi::Part &part = *saved.part;
  if (part.owner == abi::OwnerId()) {
    for (const int column : part.columns)
      life.writeGlobal(column, load<uint64_t>(std::exchange(bytes, bytes + abi::kSlotBytes)));
    return;
  }
  if (saved.extent) {
    const abi::Grid &grid = life.description.grids[part.owner.number];
    const auto origin = std::span(saved.extent->origin).first(grid.origin.size());
    const auto shape = std::span(saved.extent->shape).first(grid.origin.size());
    if (!std::ranges::equal(origin, grid.origin) || !std::ranges::equal(shape, grid.shape))
      life.resize(part.owner.number, origin, shape);
  }
  life.backend().bringBack(part, saved.note, bytes, what);
}

void Tape::pop(const abi::Parts &parts, std::span<uint64_t> values, Mark floor) {
  const auto take = [&](bool isThere, size_t bytes) {
    if (!isThere || height.bytes < floor.bytes + bytes)
      throw RunError("this `mote.pop` does not match a `mote.push`", {});
    height.weight -= int64_t(bytes);
    return height.bytes -= bytes;
  };
  std::copy_n(memory.data() + take(true, values.size_bytes()), values.size_bytes(),
              std::as_writable_bytes(values).begin());
  for (const abi::Part &part : std::views::reverse(parts)) {
    const bool isThere = height.parts > floor.parts && *kept.back().part == part;
    const size_t start = aligned(take(isThere, isThere ? kept.back().bytes : 0));
    bringBack(kept.back(), memory.data() + start, Return::Columns);
    --height.parts;
    height.weight -= int64_t(kept.back().noteBytes);
    kept.pop_back();
  }
}

void Tape::read(Mark at, const abi::Parts &parts, FunctionRef<Return(const abi::Part &)> what) const {
  for (const abi::Part &part : parts) {
    const Kept &saved = kept[at.parts++];
    bringBack(saved, memory.data() + aligned(std::exchange(at.bytes, at.bytes + saved.bytes)), what(part));
  }
}

void Tape::dropTo(Mark mark) {
  kept.resize(mark.parts);
  height = mark;
}

Tape::Mark Tape::moveDown(Mark begin, Mark end, Mark target) {
  if (begin.bytes != target.bytes) {
    std::memmove(memory.data() + target.bytes, memory.data() + begin.bytes, end.bytes - begin.bytes);
    for (size_t part = begin.parts; part < end.parts; ++part)
      kept[target.parts + part - begin.parts] = std::move(kept[part]);
  }
  return {target.bytes + end.bytes - begin.bytes, target.parts + end.parts - begin.parts,
          target.weight + end.weight - begin.weight};
}

} // namespace mote::runtime
