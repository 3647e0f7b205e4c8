#include "runtime/cpu/particles/Records.h"

#include "runtime/base/Box.h"
#include "runtime/base/Simd.h"

namespace mote::runtime {
namespace {

/// Few enough that their chunks stay in the first-level cache from one quad to the next.
constexpr int64_t kRecordsPerTask = 256;
constexpr int kWordBytes = 4;

using QuadSources = std::array<ColumnView, kQuad>;

/// Four words of each record. `slots` is readable to a whole quad, and so are the records writable.
void packQuads(QuadSources words, std::span<const int32_t> slots, std::byte *target, int64_t recordBytes) {
  const bool arePlain =
      std::ranges::all_of(words, [](ColumnView word) { return word.laneBytes == kWordBytes; });
  for (size_t first = 0; first < slots.size(); first += kQuad) {
    const auto four = load<Quad<int32_t>>(&slots[first]);
    Square<uint32_t> square;
    if (arePlain && __builtin_reduce_and(four == (four[0] & -kQuad) + Quad<int32_t>{0, 1, 2, 3})) {
      for (int word = 0; word < kQuad; ++word)
        square[word] = load<Quad<uint32_t>>(words[word][four[0]]);
      square = transpose(square);
    } else {
      for (int record = 0; record < kQuad; ++record)
        for (int word = 0; word < kQuad; ++word)
          square[record][word] = load<uint32_t>(words[word][four[record]]);
    }
    for (const Quad<uint32_t> quad : square)
      store(std::exchange(target, target + recordBytes), quad);
  }
}

void packSlots(const abi::Search &search, const ChunkPool &storage, std::span<const int32_t> slots,
               std::byte *records, Team &team) {
  team.forRanges(std::ssize(slots), kRecordsPerTask, search.recordBytes / 2, [&](int64_t begin, int64_t end) {
    std::byte *target = records + begin * search.recordBytes;
    QuadSources words;
    int count = 0;
    const auto add = [&](ColumnView word) {
      words[count % kQuad] = word;
      if (++count % kQuad == 0)
        packQuads(words, slots.subspan(begin, end - begin),
                  std::exchange(target, target + sizeof(Quad<uint32_t>)), search.recordBytes);
    };
    for (const int number : search.columns)
      for (ColumnView word = storage.column(number); word.size > 0;
           word.size -= kWordBytes, word.first += kWordBytes)
        add(word);
    while (count % kQuad)
      add(words.front());
  });
}

} // namespace

void packRecords(const abi::Search &search, const SearchTree &tree, int64_t first, std::byte *records,
                 Team &team) {
  for (const SearchTree::Stretch &stretch : tree.stretches()) {
    const int64_t done =
        std::clamp<int64_t>(roundDown(first, kQuad) - stretch.first, 0, std::ssize(stretch.slots));
    packSlots(search, stretch.storage, stretch.slots.subspan(done),
              records + (stretch.first + done) * search.recordBytes, team);
  }
  // Its other columns are zero, which no arithmetic is slow on.
  std::byte *idle = records + tree.recordCount() * search.recordBytes;
  std::memset(idle, 0, search.recordBytes);
  std::memset(idle, 0xff, tree.key().set->storage().column(search.positionColumn).size);
}

} // namespace mote::runtime
