#include "runtime/cpu/particles/Ghosts.h"

#include <numeric>

namespace mote::runtime {

static constexpr int64_t kLanes = abi::kChunkLanes, kLeavesPerTask = 256;

Ghosts::Ghosts(ParticleSet &set, Team &team)
    : set(set), team(team), description{.name = set.description().name,
                                        .trace = set.description().trace,
                                        .record = set.description().record,
                                        .layout = abi::SetLayout::Soa},
      pool(description, view, 0), freshAt(pool.columnCount()) {}

void Ghosts::clear() {
  outgoing.clear();
  incoming.clear();
  before = after = 0;
}

bool Ghosts::send(Lists changed) {
  Mail mail;
  for (auto &[rank, leaves] : changed) {
    const int64_t missing = std::max<int64_t>((leaves.back() + 1) * kLanes - set.held(), 0);
    mail[rank].put(std::ssize(leaves) * kLanes - missing);
    outgoing[rank] = std::move(leaves);
  }
  std::array<uint64_t, 1> changes{changed.size()};
  mail = set.ranks.exchange(std::move(mail), Ranks::summing(changes));
  if (changes[0] > 0)
    std::ranges::fill(freshAt, std::nullopt);
  if (mail.empty())
    return false;

  for (auto &[rank, message] : mail)
    incoming[rank] = message.take<int64_t>();
  before = after = 0;
  for (const auto &[rank, count] : incoming)
    (rank < set.ranks.rank() ? before : after) += count;
  pool.makeRoom(ceilDiv(before + after + (before + after) / 8, kLanes));
  slots.resize(roundUp(before + after, kLanes));
  std::iota(slots.begin(), slots.end(), 0);
  return true;
}

void Ghosts::refresh(std::span<const int> columns) {
  std::vector<int> stale;
  int64_t leafBytes = 0;
  for (const int &column : columns)
    if (const uint64_t stamp = set.lastWrite({&column, 1}); std::exchange(freshAt[column], stamp) != stamp) {
      stale.push_back(column);
      leafBytes += kLanes * pool.column(column).size;
    }
  if (stale.empty())
    return;
  const auto forEachEntry = [&](int64_t leaves, std::byte *bytes, auto visit) {
    team.forRanges(leaves, kLeavesPerTask, leafBytes / 4, [&](int64_t begin, int64_t end) {
      std::byte *lanes = bytes + begin * leafBytes;
      for (int64_t leaf = begin; leaf < end; ++leaf)
        for (const int column : stale)
          visit(leaf, column, std::exchange(lanes, lanes + kLanes * pool.column(column).size));
    });
  };

  Mail mail;
  const std::vector<int32_t> &chunks = set.listing().chunks;
  for (const auto &[rank, leaves] : outgoing)
    forEachEntry(std::ssize(leaves), mail[rank].extend(leaves.size() * leafBytes),
                 [&](int64_t leaf, int column, std::byte *lanes) {
                   set.storage().readLanes(column, chunks[leaves[leaf]], lanes);
                 });
  std::vector<int> senders;
  std::ranges::copy(std::views::keys(incoming), std::back_inserter(senders));
  for (int64_t first = 0; auto &[rank, message] : set.ranks.swap(std::move(mail), senders)) {
    const int64_t leaves = ceilDiv(incoming[rank], kLanes);
    forEachEntry(leaves, reinterpret_cast<std::byte *>(message.words().data()),
                 [&](int64_t leaf, int column, std::byte *lanes) {
                   pool.writeLanes(column, int32_t(first + leaf), lanes);
                 });
    first += leaves;
  }
}

} // namespace mote::runtime
