// A part of a tensor that has been named but not yet read or written.
#pragma once

#include "compiler/frontend/sema/Tensor.h"

namespace mote::frontend {

class Place {
public:
  /// `indices` name the element, if the variable is a field.
  explicit Place(const Variable &variable, Operands indices = {})
      : variable(&variable), indices(std::move(indices)), shape(variable.type.shape) {}
  /// A place that can only be read.
  explicit Place(Tensor value) : values(std::move(value.entries)), shape(std::move(value.shape)) {}

  bool isWritable() const { return variable != nullptr; }
  TensorType type() const;
  /// How many values a place that can only be read carries with it.
  size_t heldEntries() const { return values.size(); }

  /// Indexes the first axis, with a check.
  void subscript(Builder &builder, Operand index);
  /// The same, for an `i32` that is known to be in range.
  void subscriptInRange(Operand index);

  Tensor read(Builder &builder) const;
  void store(Builder &builder, const Tensor &value) const;
  /// `op` is Add, Subtract, Min or Max.
  void update(Builder &builder, Operator op, const Tensor &value) const;

private:
  struct RunTimeIndex {
    Operand index;
    int64_t size;
    int64_t stride;
  };

  Operand readEntry(Builder &builder, llvm::ArrayRef<RunTimeIndex> choices, int64_t entry) const;
  void mark(Builder &builder, Statement &statement, const RunTimeIndex &choice, bool isFirst) const;
  void write(Builder &builder, llvm::ArrayRef<RunTimeIndex> choices, int64_t first, const Tensor &value,
             std::optional<Operator> op) const;

  const Variable *variable = nullptr;
  Operands indices;
  Operands values;
  Shape shape;
  /// The first entry, when every run-time index is zero.
  int64_t offset = 0;
  std::vector<RunTimeIndex> runTimeIndices;
};

} // namespace mote::frontend
