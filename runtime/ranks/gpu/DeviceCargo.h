// Some columns of a device's grid or set, as they travel to and from the host.
#pragma once

#include "runtime/base/Message.h"
#include "runtime/gpu/DeviceWorld.h"
#include "runtime/gpu/kernels/RankKernels.h"

namespace mote::runtime::gpu {

std::vector<int> allColumnsOf(const abi::Record &record);

class DeviceCargo {
public:
  /// The columns must rise. Boxes and their bytes are as in Cargo.
  DeviceCargo(DeviceWorld &world, int grid, std::vector<int> columns);

  size_t bytesOf(const Box &box) const { return size_t(box.volume() * cellBytes); }
  /// An absent block gives zeros.
  std::vector<std::byte> download(std::span<const Box> boxes) const;
  void upload(std::span<const Box> boxes, const std::byte *bytes) const;
  /// Activates no block.
  void zero(std::span<const Box> boxes) const;

  void pack(std::span<const Box> boxes, Message &message) const;
  /// A block that is absent at the other end is zeroed.
  void unpack(std::span<const Box> boxes, Message &message) const;

  const std::vector<int> columns;

private:
  /// Gives the bytes that the boxes' values take, which then lie in the device's `answer` if they go there.
  size_t move(std::span<const Box> boxes, const std::byte *values, bool toHost) const;

  DeviceWorld &world;
  const abi::Grid &info;
  DeviceGrid &grid;
  int64_t cellBytes = 0;
};

/// A row has a word for each of the columns. The particles are those in `slots`, or else the first ones.
std::vector<uint64_t> downloadRows(Device &device, DeviceSet &set, const std::vector<int> &columns,
                                   int64_t count, const int32_t *slots = nullptr);
/// Fills the slots from `first` on.
void uploadRows(Device &device, DeviceSet &set, const std::vector<int> &columns, int64_t first,
                std::span<const uint64_t> rows);

} // namespace mote::runtime::gpu
