// A part of a tensor that has been named but not yet read or written.
#pragma once

#include "compiler/frontend/sema/Tensor.h"

namespace mote::frontend {

class Place {
public:
  /// `indices` name the element, if the variable is a field.
  explicit Place(const Variable &variable, Operands indices = {})
      : variable(&variable), indices(std::move(indices)), shape(variable.type.shape),
        strides(stridesOf(shape)) {}
  /// A place that can only be read.
  explicit Place(Tensor value)
      : values(std::move(value.entries)), shape(std::move(value.shape)), strides(stridesOf(shape)) {}

  bool isWritable() const { return variable != nullptr; }
  bool isOfField() const { return variable && variable->owner; }
  TensorType type() const;
  /// Null for a place that can only be read.
  const Variable *getVariable() const { return variable; }
  /// The same entries of another variable like its own.
  Place in(const Variable &other) const {
    Place place = *this;
    place.variable = &other;
    return place;
  }
  /// How many values a place that can only be read carries with it.
  size_t heldEntries() const { return values.size(); }

  /// Indexes an axis, with a check.
  void subscript(Builder &builder, Operand index, size_t axis = 0);
  /// The same, for an `i32` that is known to be in range.
  void subscriptInRange(Operand index, size_t axis = 0);
  /// Keeps a part of an axis, which must lie within it.
  void slice(size_t axis, int64_t first, int64_t end);

  Tensor read(Builder &builder) const;
  void store(Builder &builder, const Tensor &value, bool isUnique = false) const;
  /// `op` is Add, Subtract, Min, Max, And or Or.
  void update(Builder &builder, Operator op, const Tensor &value) const;

private:
  struct RunTimeIndex {
    Operand index;
    int64_t size;
    int64_t stride;
  };

  static Shape stridesOf(const Shape &shape);
  /// How far a row-major entry of the place lies from its first.
  int64_t distanceTo(int64_t entry) const;
  Operand readEntry(Builder &builder, llvm::ArrayRef<RunTimeIndex> choices, int64_t entry) const;
  void mark(Builder &builder, Statement &statement, const RunTimeIndex &choice, bool isFirst) const;
  void write(Builder &builder, llvm::ArrayRef<RunTimeIndex> choices, int64_t first, const Tensor &value,
             std::optional<Operator> op, bool isUnique) const;

  const Variable *variable = nullptr;
  Operands indices;
  Operands values;
  Shape shape, strides;
  /// The first entry, when every run-time index is zero.
  int64_t offset = 0;
  std::vector<RunTimeIndex> runTimeIndices;
};

} // namespace mote::frontend
