#include "runtime/grids/HashRoot.h"

namespace mote::runtime {
namespace {

size_t tableSizeFor(size_t entries) { return std::bit_ceil(4 * entries + 16); }

auto narrow(const Index &position) {
  return std::array{int32_t(position[0]), int32_t(position[1]), int32_t(position[2]), int32_t(position[3])};
}

} // namespace

std::pair<HashRoot::Entry *, std::byte *> HashRoot::probe(Table &table, const Key &key) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t hash = 0;
  for (int32_t coordinate : key)
    hash = (std::rotl(hash, 29) ^ uint32_t(coordinate)) * kGoldenRatio;
  for (size_t at = hash >> 32;; ++at) {
    Entry &candidate = table[at & (table.size() - 1)];
    std::byte *child = std::atomic_ref(candidate.child).load(std::memory_order_acquire);
    if (!child || candidate.key == key)
      return {&candidate, child};
  }
}

std::byte *HashRoot::find(const Index &position) const {
  std::byte *child = probe(*current.load(std::memory_order_acquire), narrow(position)).second;
  return child ? child : absent;
}

std::byte *&HashRoot::entry(const Index &position) {
  if (2 * usedEntries >= tables.back()->size())
    rehash();
  auto [found, child] = probe(*tables.back(), narrow(position));
  if (!child) {
    found->key = narrow(position);
    std::atomic_ref(found->child).store(absent, std::memory_order_release);
    ++usedEntries;
  }
  return found->child;
}

void HashRoot::rehash() {
  const Table &old = *tables.back();
  auto isLive = [&](const Entry &candidate) { return candidate.child && candidate.child != absent; };
  size_t live = std::ranges::count_if(old, isLive);
  Table &table = *tables.emplace_back(std::make_unique<Table>(tableSizeFor(live)));
  for (const Entry &kept : old)
    if (isLive(kept))
      *probe(table, kept.key).first = kept;
  usedEntries = live;
  current.store(&table, std::memory_order_release);
}

void HashRoot::clear() {
  // It will probably be refilled as before.
  size_t size = tableSizeFor(usedEntries);
  if (tables.empty() || tables.back()->size() > size)
    current = tables.emplace_back(std::make_unique<Table>(size)).get();
  else
    std::ranges::fill(*tables.back(), Entry{});
  usedEntries = 0;
  freeOutgrownTables();
}

void HashRoot::freeOutgrownTables() { tables.erase(tables.begin(), tables.end() - 1); }

} // namespace mote::runtime
