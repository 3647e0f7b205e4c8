#include "runtime/ranks/SplitGrid.h"

#include "runtime/grids/DenseGrid.h"
#include "runtime/grids/SparseGrid.h"

namespace mote::runtime {

SplitGrid::SplitGrid(Grid &local, Ranks &ranks, Team &team, Partition::Pointer partition)
    : local(local), ranks(ranks), team(team), writeStamps(local.description().record.columns.size()) {
  local.setPartition(std::move(partition));
}

void SplitGrid::noteWrite(std::span<const int> columns) {
  ++clock;
  for (const int column : columns)
    writeStamps[column] = clock;
}

void SplitGrid::noteWrite(int first, int count) { std::fill_n(writeStamps.begin() + first, count, ++clock); }

void SplitGrid::noteAnyChange() {
  noteWrite(0, int(writeStamps.size()));
  noteActivity();
}

void SplitGrid::noteAccess(const abi::Access &access) {
  if (access.mode == abi::Mode::Clear)
    noteAnyChange();
  if (!access.writesColumns())
    return;
  noteWrite(access.columns);
  if (local.asSparse() && (access.mode != abi::Mode::Store || access.reach.kind != abi::Reach::Kind::Own))
    noteActivity();
}

uint64_t SplitGrid::lastWrite(std::span<const int> columns) const {
  uint64_t last = 0;
  for (const int column : columns)
    last = std::max(last, writeStamps[column]);
  return last;
}

void SplitGrid::write(const Incoming &values) {
  local.write(values);
  noteAnyChange();
}

void SplitGrid::copyColumns(int source, int target, int count) {
  local.copyColumns(source, target, count);
  noteWrite(target, count);
}

void SplitGrid::clear() {
  local.clear();
  noteAnyChange();
}

void SplitGrid::clearColumns(int first, int count) {
  local.clearColumns(first, count);
  noteWrite(first, count);
}

GridUsage SplitGrid::usage() {
  const GridUsage own = local.usage();
  int64_t count = 0;
  for (const Box &box : ownWrittenCells())
    count += local.blockLattice().numbersIn(box).volume();
  return {ranks.sum(count), local.asSparse() ? ranks.sum(own.bytes) : own.bytes};
}

std::vector<Box> SplitGrid::ownWrittenCells() const {
  std::vector<Box> boxes = local.writtenCells().touched;
  std::erase_if(boxes, [&](const Box &box) { return !local.owns(box.low); });
  return boxes;
}

void SplitGrid::conform(const Partition::Pointer &partition) {
  if (partition == local.partition())
    return;
  const Cargo cargo(local, team);
  std::map<int, std::vector<Box>> boxes;
  for (const Box &box : ownWrittenCells())
    boxes[partition->ownerOf(local.homeOf(box.low))].push_back(box);
  Mail mail;
  for (const auto &[owner, some] : boxes) {
    mail[owner].putAll(some);
    cargo.pack(some, mail[owner]);
  }
  local.clear();
  local.setPartition(partition);
  for (auto &[from, message] : ranks.exchange(std::move(mail))) {
    const std::span<const Box> some = message.takeAll<Box>();
    cargo.unpack(some, message);
    for (const Box &box : local.asDense() ? some : some.first(0))
      local.touch(box);
  }
  noteAnyChange();
  conformStamp = clock;
}

void SplitGrid::fetchAllBlocks(const Cargo &cargo) {
  const std::vector<Box> own = ownWrittenCells();
  Message message;
  message.putAll(own);
  cargo.pack(own, message);
  std::set<Index> gone;
  for (const Box &block : local.writtenCells().touched)
    if (!local.owns(block.low))
      gone.insert(block.low);
  for (int from = 0; Message &sent : ranks.gatherAll(std::move(message))) {
    if (from++ == ranks.rank())
      continue;
    const std::span<const Box> blocks = sent.takeAll<Box>();
    cargo.unpack(blocks, sent);
    for (const Box &block : blocks)
      gone.erase(block.low);
  }
  for (const Index &low : gone)
    local.asSparse()->release(low);
}

void SplitGrid::forgetStaleCopies() {
  if (std::exchange(copiedAt, clock) == clock)
    return;
  copied.clear();
  hasCopiedAll = false;
}

Box SplitGrid::surroundingsOf(const Index &index) const {
  const Box block = local.blockLattice().around(Box::around(index));
  return local.asSparse() ? block : block.within(local.bounds());
}

void SplitGrid::fetchAround(const Index &index) {
  forgetStaleCopies();
  const Box box = surroundingsOf(index);
  if (hasCopiedAll || !copied.insert(box.low).second)
    return;
  const Cargo cargo(local, team);
  Message message;
  if (local.owns(index))
    cargo.pack({&box, 1}, message);
  ranks.broadcast(message, local.ownerOf(index));
  if (!local.owns(index))
    cargo.unpack({&box, 1}, message);
}

void SplitGrid::fetchAll() {
  forgetStaleCopies();
  if (!std::exchange(hasCopiedAll, true))
    fetchAllBlocks(Cargo(local, team));
}

uint64_t SplitGrid::readEntry(const Index &index, int column) {
  fetchAround(index);
  return loadBits(local.address(local.find(index), column), local.columnSize(column));
}

void SplitGrid::changeSerially(const Index &index, FunctionRef<void()> change, FunctionRef<void()> note) {
  forgetStaleCopies();
  if (hasCopiedAll || local.owns(index) || (!copied.empty() && copied.contains(surroundingsOf(index).low)))
    change();
  note();
  copiedAt = clock;
}

void SplitGrid::writeEntry(const Index &index, int column, uint64_t bits) {
  SparseGrid *sparse = local.asSparse();
  const auto write = [&] {
    if (!sparse)
      local.touch(Box::around(index));
    storeBits(local.address(sparse ? sparse->activate(index) : local.find(index), column),
              local.columnSize(column), bits);
  };
  changeSerially(index, write, [&] {
    noteWrite(column, 1);
    sparse ? noteActivity() : void();
  });
}

void SplitGrid::remove(const Index &index) {
  changeSerially(index, [&] { local.remove(index); }, [&] { noteAnyChange(); });
}

} // namespace mote::runtime
