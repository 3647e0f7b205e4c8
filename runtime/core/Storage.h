// One set or grid, on any back end.
#pragma once

#include "runtime/base/Memory.h"
#include "runtime/core/Incoming.h"

#include <future>

namespace mote::runtime {

class Storage {
public:
  Storage() = default;
  Storage(const Storage &) = delete;
  virtual ~Storage() = default;

  /// Whether each rank holds only a part. `read` then gives a slice, and all ranks must make the same calls.
  virtual bool isSplit() const { return false; }
  /// For storage that is split, and empty if it is a grid's. Each rank brings a slice of the elements.
  virtual void adoptSlices(const Incoming &slice, Id laterId) {}

  /// A copy in element order, which may arrive later. Taking it changes no later result.
  virtual std::future<Snapshot> read(const Fields &fields) = 0;
  /// A set takes values for every particle. A grid's listed cells become active; if all are given, one that
  /// is zero stays as active as it was.
  virtual void write(const Incoming &values) = 0;
  virtual void copyColumns(int source, int target, int count) = 0;
  /// Takes an id, or a cell within the bounds. Does nothing if there is no such element.
  virtual void remove(const Index &element) = 0;
  /// What a loop removes.
  virtual void removeAll(std::span<const Index> elements);
  /// A quick scan of these float columns, which may also see storage that belongs to no element.
  virtual bool mayHoldNan(std::span<const int> columns) = 0;
};

class StoredSet : public Storage {
public:
  const abi::Set &description() const { return info; }
  int64_t count() const { return view.count; }
  int64_t firstUnusedId() const { return nextId; }

  /// Takes the columns from 1 on, as far as they are given, and returns the new id.
  virtual Id emit(std::span<const uint64_t> values) = 0;
  /// `laterId` is above all of theirs.
  virtual void replace(const Incoming &particles, Id laterId) = 0;

  void noteWrite(int column) { written[column] = 1; }
  /// Stamps, which change whenever one of the columns is written, and whenever a particle's slot changes.
  uint64_t lastWrite(std::span<const int> columns);
  uint64_t lastMove() const { return moveStamp; }

protected:
  StoredSet(const abi::Set &description, abi::SetView &view);
  /// Gives the first.
  Id takeIds(int64_t count);

  const abi::Set &info;
  abi::SetView &view;
  int64_t nextId;
  std::vector<uint8_t> written;
  std::vector<uint64_t> writeStamps;
  uint64_t clock = 1, moveStamp = 0;
};

struct GridUsage {
  int64_t activeBlocks = 0, bytes = 0;
};

/// A dense grid's blocks are as large as bins.
int64_t blocksOfDense(const abi::Grid &grid);

class StoredGrid : public Storage {
public:
  virtual void clear() = 0;
  virtual void clearColumns(int first, int count) = 0;
  virtual GridUsage usage() = 0;
};

/// For storage that is at hand.
std::future<Snapshot> arrived(Snapshot snapshot);

} // namespace mote::runtime
