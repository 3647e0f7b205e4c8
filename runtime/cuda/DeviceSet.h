// A set of particles in device memory. What serial code emits and removes is held back until it matters.
#pragma once

#include "runtime/abi/Abi.h"
#include "runtime/cuda/Device.h"
#include "runtime/particles/SlotIndex.h"
#include "runtime/program/Engine.h"

#include <future>
#include <optional>

namespace mote::runtime::cuda {

std::vector<gpu::ColumnShape> shapesOf(const abi::Record &record);

class DeviceSet {
public:
  /// Keeps the count and the `written` flags of serial code's view current. Its `data` stays null.
  DeviceSet(const abi::Set &description, abi::SetView &serialView, Device &device);
  DeviceSet(const DeviceSet &) = delete;

  const abi::Set &description() const { return info; }
  int64_t count() const { return serialView.count; }
  int64_t firstUnusedId() const { return nextId; }

  /// Takes the columns from 1 on, as far as they are given, and returns the new id.
  int32_t emit(std::span<const uint64_t> values);
  /// Does nothing if there is no such particle.
  void remove(int32_t id);
  /// As `remove`, but the count is right only after `flush`. It needs no index on the host.
  void removeLater(int32_t id) { removals.push_back(id); }
  /// Carries out what has been held back. So do `storage` and `view`.
  void flush();

  gpu::SetStorage storage();
  gpu::SetView view(bool indexed);
  size_t bytesInUse() const { return size_t(bytesFor(stored)); }
  void copyColumns(int source, int target, int count);
  /// Keeps the particles of the first `kept` slots of `order`, in that order.
  void reorder(const int32_t *order, int64_t kept);

  SlotIndex &hostIndex();
  /// The device address of an entry, or null if there is no such particle.
  char *find(int32_t id, int column);
  std::future<Snapshot> snapshot(const Fields &fields);
  /// See Engine::writeSet and Engine::replaceSet.
  void write(const Incoming &values);
  void replace(const Incoming &particles, int64_t laterId);

  /// Stamps, which change when one of the columns is written, and when any slot changes hands.
  uint64_t lastWrite(std::span<const int> columns);
  uint64_t lastMove() const { return moveStamp; }

  const Purpose purpose;

private:
  ByteCount bytesFor(int64_t particles) const;
  gpu::SetStorage storageAsIs() const;
  gpu::SetView indexedView();
  void append(int64_t count, const std::vector<uint64_t> &rows, int64_t stride);
  void flushEmissions();

  const abi::Set &info;
  abi::SetView &serialView;
  Device &device;
  Buffer data, spare, columns, ids, slots, uploaded, marked;
  int64_t stored = 0; ///< The slots in use on the device.
  int64_t nextId;
  std::vector<uint64_t> newRow, emissions;
  std::vector<int32_t> removals;
  std::optional<SlotIndex> index;

  std::vector<uint8_t> written;
  std::vector<uint64_t> writeStamps;
  uint64_t clock = 1, moveStamp = 1, indexedMove = 0;
};

} // namespace mote::runtime::cuda
