#include "runtime/ranks/Halo.h"

#include "runtime/base/Slices.h"

namespace mote::runtime {

Halo::Halo(SplitGrid &grid, std::vector<int> given)
    : grid(grid), columns(std::move(given)), cargo(grid.local, columns, grid.team), needs(grid.local) {}

void Halo::plan(Needs wanted) {
  needs = std::move(wanted);
  incoming = needs.byOwner();
  senders.clear();
  std::ranges::copy(std::views::keys(incoming), std::back_inserter(senders));
  std::array<uint64_t, 2> flags{needs.wantsAllBlocks(), !incoming.empty()};
  outgoing.clear();
  for (auto &[from, message] : grid.ranks.exchange(mailOf(incoming), Ranks::summing(flags)))
    std::ranges::copy(message.takeAll<Box>(), std::back_inserter(outgoing[from]));
  takesAllBlocks = flags[0];
  isUsedAnywhere = flags[0] || flags[1];
  refreshedAt = 0;
}

void Halo::refresh() {
  refresh({[&](std::span<const Box> boxes, Message &message) { cargo.pack(boxes, message); },
           [&](std::span<const Box> boxes, Message &message) { cargo.unpack(boxes, message); },
           [&] { grid.fetchAllBlocks(cargo); }});
}

void Halo::refresh(const Carrier &carrier) {
  late.clear();
  const uint64_t last = std::exchange(refreshedAt, grid.now());
  if (!isUsedAnywhere || (last > 0 && last >= std::max(grid.lastWrite(columns), grid.lastActivity())))
    return;
  if (takesAllBlocks)
    return carrier.fetchAllBlocks();
  Mail mail;
  for (const auto &[rank, boxes] : outgoing)
    carrier.pack(boxes, mail[rank]);
  for (auto &[from, message] : grid.ranks.swap(std::move(mail), senders))
    carrier.unpack(incoming[from], message);
}

void Halo::require(const Box &indices, int number) {
  const Grid &local = grid.local;
  std::map<int, std::vector<Box>> missing;
  std::unique_lock lock(mutex, std::defer_lock);
  Needs::forEachForeign(local, indices, [&](const Box &cells) {
    if (needs.covers(cells))
      return;
    if (!lock)
      lock.lock();
    const Lattice blocks = local.blockLattice();
    blocks.cut(blocks.around(cells).within(local.bounds()), [&](const Box &block) {
      if (late.insert(block.low).second)
        missing[local.ownerOf(block.low)].push_back(block);
    });
  });
  for (const auto &[owner, boxes] : missing) {
    Message question;
    question.put(number);
    question.putAll(boxes);
    Message answer = grid.ranks.ask(owner, std::move(question));
    cargo.unpackGently(boxes, answer);
  }
}

Message Halo::reply(Message &question) const {
  Message answer;
  // The team is at work.
  Team alone(1);
  Cargo(grid.local, columns, alone).pack(question.takeAll<Box>(), answer);
  return answer;
}

std::vector<Box> Halo::ghostBoxes() const {
  std::vector<Box> boxes;
  if (!takesAllBlocks)
    std::ranges::copy(incoming | std::views::values | std::views::join, std::back_inserter(boxes));
  else
    std::ranges::copy_if(grid.local.writtenCells().touched, std::back_inserter(boxes),
                         [&](const Box &block) { return !grid.local.owns(block.low); });
  // A dense grid keeps no track of its ghosts.
  std::erase_if(boxes, [&](const Box &box) { return grid.local.asSparse() && !cargo.isPresent(box); });
  return boxes;
}

void Halo::rememberGhosts() {
  for (const Box &box : ghostBoxes()) {
    std::vector<std::byte> &bytes = remembered[box.low];
    bytes.resize(cargo.bytesOf(box));
    cargo.copyOut(box, bytes.data());
  }
}

void Halo::sendChanges(FunctionRef<Message &(int)> messageTo) {
  std::vector<std::byte> now;
  for (const Box &box : ghostBoxes()) {
    now.resize(cargo.bytesOf(box));
    cargo.copyOut(box, now.data());
    const auto [before, isNew] = remembered.try_emplace(box.low, now.size());
    if (!isNew && before->second == now)
      continue;
    Message &message = messageTo(grid.local.ownerOf(box.low));
    message.put(box);
    message.putAll(before->second);
    message.putAll(now);
  }
  remembered.clear();
}

void Halo::takeChanges(Message &message) const {
  const auto box = message.take<Box>();
  const std::byte *before = message.takeAll<std::byte>().data();
  cargo.applyChanges(box, before, message.takeAll<std::byte>().data());
}

} // namespace mote::runtime
