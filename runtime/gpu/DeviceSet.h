// A set of particles in device memory. What serial code emits and removes is held back until it matters.
#pragma once

#include "runtime/core/Keeping.h"
#include "runtime/core/SlotIndex.h"
#include "runtime/core/Storage.h"
#include "runtime/gpu/Device.h"

#include <optional>

namespace mote::runtime::gpu {

std::vector<ColumnShape> shapesOf(const abi::Record &record);

/// Scans some columns of `count` elements, which are stored column by column in groups, as for FlagNan.
bool scanForNan(Device &device, const abi::Record &record, std::span<const int> columns, char *data,
                int64_t count, int64_t groupElements, const int32_t *groups = nullptr);

class DeviceSet final : public StoredSet {
public:
  /// Keeps the count and the `written` flags of serial code's view current. Its `data` stays null.
  /// It starts with the description's particles from `firstId` up to `endId`.
  DeviceSet(const abi::Set &description, abi::SetView &serialView, Device &device, Id firstId, Id endId);

  std::future<Snapshot> read(const Fields &fields) override;
  void write(const Incoming &values) override;
  void copyColumns(int source, int target, int count) override;
  void remove(const Index &element) override;
  /// Unlike `remove`, it needs no index on the host.
  void removeAll(std::span<const Index> elements) override;
  bool mayHoldNan(std::span<const int> columns) override;
  Id emit(std::span<const uint64_t> values) override;
  void replace(const Incoming &particles, Id laterId) override;

  /// As in Backend. The copies are in the host's memory.
  KeptSize sizeToKeep(std::span<const int> columns) const;
  Note keep(std::span<const int> columns, std::byte *bytes);
  void bringBack(std::span<const int> columns, const Note &note, const std::byte *bytes);

  /// Carries out what has been held back. So do `storage` and `viewForLoop`.
  void flush();

  SetStorage storage();
  SetView viewForLoop(bool indexed);
  size_t bytesInUse() const { return size_t(bytesFor(stored)); }
  /// Keeps the particles of the first `kept` slots of `order`, in that order.
  void reorder(const int32_t *order, int64_t kept);
  /// For a loop that may have to be undone. The copy lasts until the slots next change.
  void backUp();
  void restore() { device.copy(data.as(), spare.as(), bytesInUse()); }
  /// Drops the last slots, or adds some for the caller to fill, with ids below `laterId`.
  void resize(int64_t count, Id laterId);

  SlotIndex &hostIndex();
  /// The device address of an entry, or null if there is no such particle.
  char *find(Id id, int column);

  const Purpose purpose;

private:
  ByteCount bytesFor(int64_t particles) const;
  SetStorage storageAsIs() const;
  SetView indexedView();
  void makeRoom(int64_t count);
  void append(int64_t count, const std::vector<uint64_t> &rows, int64_t stride);
  void flushEmissions();
  /// Replaces all particles with those of an image of the storage.
  void adopt(const std::vector<char> &image, Id laterId);

  Device &device;
  DeviceBuffer data, spare, columns, ids, slots, uploaded, marked;
  int64_t stored = 0; ///< The slots in use on the device.
  std::vector<uint64_t> newRow, emissions;
  std::vector<Id> removals;
  std::optional<SlotIndex> index;
  uint64_t indexedMove = 0;
};

} // namespace mote::runtime::gpu
