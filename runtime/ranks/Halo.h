// The ghosts of some of a grid's columns that one loop needs. Each rank tells the owners once what it wants,
// and they then send that whenever it has changed.
#pragma once

#include "runtime/ranks/Needs.h"
#include "runtime/ranks/SplitGrid.h"

namespace mote::runtime {

class Halo {
public:
  Halo(SplitGrid &grid, std::vector<int> columns);

  SplitGrid &grid;

  void plan(Needs wanted);
  /// Whether any rank has ghosts.
  bool isUsed() const { return isUsedAnywhere; }
  void refresh();
  /// For cells that are not in the host's memory. The first two do as Cargo's, and the last as SplitGrid's.
  struct Carrier {
    FunctionRef<void(std::span<const Box>, Message &)> pack, unpack;
    FunctionRef<void()> fetchAllBlocks;
  };
  void refresh(const Carrier &carrier);

  // For tiles, whose cells only the loop itself can tell.
  /// Any thread may call it during the loop. It asks for what the plan lacks, under this number.
  void require(const Box &indices, int number);
  Message reply(Message &question) const;
  /// Whether it has had to ask since it was last refreshed.
  bool hasMissed() const { return !late.empty(); }

  // For stores, which go to the ghosts. What they have changed there is then sent to the owners.
  void rememberGhosts();
  /// `messageTo` gives a message that `takeChanges` will get at that point.
  void sendChanges(FunctionRef<Message &(int owner)> messageTo);
  void takeChanges(Message &message) const;

private:
  std::vector<Box> ghostBoxes() const;

  std::vector<int> columns;
  Cargo cargo;
  Needs needs;
  std::map<int, std::vector<Box>> incoming, outgoing;
  std::vector<int> senders;
  bool takesAllBlocks = false, isUsedAnywhere = false;
  uint64_t refreshedAt = 0;

  std::mutex mutex;
  std::set<Index> late;
  /// By the box's first cell, for those that are present.
  std::map<Index, std::vector<std::byte>> remembered;
};

} // namespace mote::runtime
