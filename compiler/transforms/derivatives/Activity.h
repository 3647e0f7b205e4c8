// Which floats carry a derivative: those that depend on an input, and on which an output depends.
//
// A column or an array counts as one thing throughout, so the answer holds wherever it is read or written.
#pragma once

#include "compiler/transforms/derivatives/ControlFlow.h"

namespace mote::derivatives {

/// On a parallel loop that undoes its stores to fields with derivatives.
inline constexpr llvm::StringLiteral kPassiveAttribute = "mote.passive";

/// A value, a column or an array.
using Node = const void *;
inline Node nodeOf(Value value) { return value.getAsOpaquePointer(); }
inline Node nodeOf(mlir::Attribute place) { return place.getAsOpaquePointer(); }

/// An array's number, size and type.
mlir::ArrayAttr arrayOf(Operation *access);

/// The column of each of an `emit`'s values, as far as it has them.
SmallVector<ColumnAttr> emittedColumns(EmitOp emit, const Schema &schema);
/// The columns whose hidden partners one of a `mote.ruled_step`'s rules reads or writes.
Columns columnsInRules(RuledStepOp step, const Schema &schema);

class Activity {
public:
  /// What derivatives flow through, besides arithmetic, arrays and control flow.
  enum Paths : uint8_t { kState = 1, kTotals = 2, kDecompositions = 4, kAllPaths = 7 };

  Activity(Operation *scope, const Schema &schema, unsigned paths, ArrayRef<Node> inputs,
           ArrayRef<Node> outputs);

  bool isVaried(Value value) const { return varied.contains(nodeOf(value)); }
  template <class Subject>
  bool isActive(Subject subject) const {
    return varied.contains(nodeOf(subject)) && useful.contains(nodeOf(subject));
  }
  /// Whether the op, or one in it, computes or changes anything active.
  bool involves(Operation *root) const;
  bool takes(Paths path) const { return (paths & path) != 0; }

  /// All the active columns, or those of one set, grid or field.
  const Columns &columns() const { return activeColumns; }
  Columns columnsOf(FlatSymbolRefAttr name) const;

private:
  const Schema *schema;
  unsigned paths;
  llvm::DenseSet<Node> varied, useful;
  Columns activeColumns;
};

} // namespace mote::derivatives
