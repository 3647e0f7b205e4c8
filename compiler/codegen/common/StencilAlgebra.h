// Sums over a stencil, axis by axis, so that terms share the products of their common tables. What a value
// holds is the caller's business: one particle's node, a node per lane, or a whole row.
#pragma once

#include "compiler/codegen/common/Function.h"

#include "llvm/ADT/MapVector.h"

namespace mote::codegen {

/// A table, or a position, for each of some axes.
using Choice = llvm::SmallVector<int64_t, 3>;

/// In these, null stands for zero.
Value plus(Emitter &f, Value left, Value right);
Value addProduct(Emitter &f, Value sum, Value weight, Value value);
void addProducts(Emitter &f, Values &sums, Value weight, const Values &values);

/// Works on the stencil's first `axes` axes, and visits their positions with the first axis fastest.
struct StencilAlgebra {
  /// Some values for each choice of tables.
  using ByTables = llvm::MapVector<Choice, Values, std::map<Choice, unsigned>>;

  /// For the tables of each term, the weighted sums of what `read` gives at each position.
  ByTables gather(llvm::function_ref<Values(const Choice &position)> read, const Choice &later = {}) const;
  /// At each position, adds the weighted values to what `read` gives, and hands that to `write`.
  void scatter(const ByTables &values, llvm::function_ref<Values(const Choice &position)> read,
               llvm::function_ref<void(const Choice &position, const Values &sums)> write,
               const Choice &later = {}) const;

  Emitter &f;
  StencilAttr stencil;
  size_t axes;
  llvm::function_ref<Value(size_t axis, int64_t table, int64_t along)> weightAt;
};

} // namespace mote::codegen
