// Finds, on the device, which cells some keys lie in, so that the host can decide by cell and not by
// particle.
#pragma once

#include "runtime/base/Box.h"
#include "runtime/gpu/Device.h"

namespace mote::runtime::gpu {

class Census {
public:
  struct Cell {
    /// The least key that lies in it.
    Index low;
    int64_t count;
  };
  /// Each has `rank` numbers, and starts `stride` numbers after the last.
  struct Keys {
    const int32_t *first;
    int64_t count, stride;
    int rank;
  };

  explicit Census(Device &device) : device(device) {}

  /// A cell's side is a power of two.
  void take(const Keys &keys, int side);
  const std::vector<Cell> &cells() const { return found; }
  /// The keys' positions: first those in no chosen cell, and then those of each, in the order given. They
  /// last until the device's next sort.
  const int32_t *sortBy(std::span<const int32_t> chosen);

private:
  Device &device;
  int64_t capacity = 64, counted = 0;
  DeviceBuffer tallies, table, blockKeys, slots, places, counts, status, numbers;
  std::vector<Cell> found;
  std::vector<int32_t> slotOfCell;
};

} // namespace mote::runtime::gpu
