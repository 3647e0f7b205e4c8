// A set whose particles lie on several ranks' GPUs, as the core and serial code see it.
#pragma once

#include "runtime/base/Partition.h"
#include "runtime/ranks/gpu/Census.h"
#include "runtime/ranks/gpu/DeviceCargo.h"

namespace mote::runtime::gpu {

class SplitSet final : public StoredSet {
public:
  SplitSet(DeviceWorld &world, int number, Ranks &ranks);

  Ranks &ranks;
  /// Of this rank's particles, by whoever divides them. Slots that have changed since leave it good only as a
  /// guess.
  Census census;

  /// This rank's particles.
  DeviceSet &held();
  /// Sends each particle of the census to the owner of its cell, times `scale`. Gives whether any slot has
  /// changed here.
  bool migrate(const Partition &partition, int64_t scale);
  /// Adds particles after the last slot, with only these columns set.
  void append(const std::vector<int> &columns, std::span<const uint64_t> rows);
  /// As SharedEvents::Emitter.
  void emitAll(int64_t total, std::span<const int64_t> numbers,
               FunctionRef<std::span<const uint64_t>(size_t)> valuesOf);

  // For serial code, which every rank runs.
  bool has(Id id);
  uint64_t readEntry(Id id, int column);
  void writeEntry(Id id, int column, uint64_t bits);

  bool isSplit() const override { return true; }
  std::future<Snapshot> read(const Fields &fields) override;
  void write(const Incoming &values) override;
  void replace(const Incoming &particles, Id laterId) override;
  void adoptSlices(const Incoming &slice, Id laterId) override { adopt(slice, 0, slice.count(), laterId); }
  void copyColumns(int source, int target, int count) override { held().copyColumns(source, target, count); }
  bool mayHoldNan(std::span<const int> columns) override { return ranks.any(held().mayHoldNan(columns)); }
  Id emit(std::span<const uint64_t> values) override;
  void remove(const Index &element) override;
  void removeAll(std::span<const Index> elements) override;

  /// As in Backend.
  KeptSize sizeToKeep(std::span<const int> columns);
  Note keep(std::span<const int> columns, std::byte *bytes);
  void bringBack(std::span<const int> columns, const Note &note, const std::byte *bytes);

private:
  struct Kept {
    Note ofHeld;
    std::vector<Id> ids;
    Id nextId;
  };

  std::vector<Id> heldIds();
  void addRow(Id id, std::span<const uint64_t> values);
  void adopt(const Incoming &particles, int64_t begin, int64_t end, Id laterId);
  /// Counts all ranks' particles, after some have come or gone.
  void recount();
  /// Leaves this rank with just those particles of the set that have one of some sorted ids.
  void gather(std::span<const Id> wanted);

  Device &device;
  DeviceSet &local;
  const std::vector<int> allColumns;
  /// The rows of particles that are not on the device yet.
  std::vector<uint64_t> pending;
};

} // namespace mote::runtime::gpu
