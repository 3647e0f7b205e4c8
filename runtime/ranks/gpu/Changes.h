// A GPU's kernel writes to its own copy of whatever it reaches. These find what it has changed in copies of
// other ranks' cells, or of a set that every rank holds, and combine that with the other ranks' changes.
#pragma once

#include "runtime/ranks/gpu/MirroredGrid.h"

namespace mote::runtime::gpu {

/// The columns of one owner that a loop writes, each with how the changes of several ranks combine.
using Writes = std::map<int, abi::Mode>;

class GridChanges {
public:
  GridChanges(DeviceWorld &world, int number, MirroredGrid &grid, Writes writes);

  /// Just before the loop. Sums then start from zero in others' cells; the rest must have been fetched.
  void begin();
  /// `messageTo` gives a message that `take` will get at that point.
  void send(FunctionRef<Message &(int owner)> messageTo);
  void take(Message &message);

private:
  MirroredGrid &grid;
  Writes writes;
  DeviceCargo cargo, sums;
  /// By block. It is empty for one that was all zero.
  std::map<Index, std::vector<std::byte>> before;
};

class SetChanges {
public:
  SetChanges(Device &device, DeviceSet &set, Writes writes);

  void begin();
  /// Leaves every rank with the same values.
  void share(Ranks &ranks);

private:
  Device &device;
  DeviceSet &set;
  Writes writes;
  std::vector<int> columns;
  std::vector<uint64_t> before;
};

} // namespace mote::runtime::gpu
