// Multiplies out the values in a stencil's loop nest.
//
// In a nest over i and j, `wx[i] * wy[j] * (m + a * (i - f))` has the atoms wx[i], wy[j] and i - 1 (the
// variable less its middle value), and becomes `(m + a * (1 - f)) * {wx wy} + a * {wx (i - 1) wy}`.
#pragma once

#include "compiler/dialect/Schema.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mote::transforms {

/// Atoms, by number and in ascending order. Each depends on the variable of just one loop.
using Atoms = llvm::SmallVector<unsigned, 4>;

struct Monomial {
  Atoms atoms;
  /// A result of a `mote.tile_load`, or null.
  mlir::Value load;
  /// Defined before the nest. Null stands for 1.
  mlir::Value coefficient;
  /// Defined before the nest too. Where it is false the term is absent, even if its load is NaN. May be null.
  mlir::Value guard{};
};
using Polynomial = llvm::SmallVector<Monomial, 4>;

/// Which sums that depend on one loop are multiplied out; the others are atoms. No choice is best for all
/// code.
enum class Expansion : uint8_t { Affine, None, All };

class NestAlgebra {
public:
  /// Builds everything in front of `nest`.
  NestAlgebra(mlir::scf::ForOp nest, const Schema &schema);

  /// Gives nothing if the value mixes loops by other ops than `+ - *`, casts, and division or choice by what
  /// is the same at every node, or multiplies two loads.
  std::optional<Polynomial> expand(mlir::Value value, Expansion expansion, unsigned depth = 0);

  /// The value, computed before the nest, or null unless it is the same at every node.
  mlir::Value hoist(mlir::Value value);
  /// A null condition is true.
  mlir::Value both(mlir::Value left, mlir::Value right);
  mlir::Value convert(mlir::Value value, mlir::Type type);
  Polynomial negate(Polynomial terms, mlir::Type type);
  void add(Polynomial &sum, const Polynomial &terms, mlir::Type type);
  mlir::Value times(mlir::Value left, mlir::Value right);
  mlir::Value orOne(mlir::Value coefficient, mlir::Type type);

  /// Those of the atoms that depend on `loop`.
  Atoms along(const Atoms &atoms, mlir::scf::ForOp loop) const;
  /// The product of such atoms in one trip of their loop.
  mlir::Value evaluate(const Atoms &atoms, mlir::scf::ForOp loop, int64_t trip, mlir::Type type);

  mlir::OpBuilder builder;

private:
  /// Bit k says that a value depends on the variable of `loops[k]`.
  using Dependence = uint64_t;
  static constexpr Dependence kOnLoad = uint64_t{1} << 62, kOpaque = uint64_t{1} << 63;

  Dependence dependenceOf(mlir::Value value) const { return dependence.lookup(value); }
  mlir::Value constant(double value, mlir::Type type);
  Monomial atom(mlir::Value value);
  std::optional<Polynomial> expandCast(mlir::Value value, bool getsConstant);
  std::optional<Polynomial> expandArithmetic(mlir::Operation *op, Expansion expansion, unsigned depth);
  std::optional<Polynomial> expandChoice(mlir::Operation *op, Expansion expansion, unsigned depth);
  std::optional<Polynomial> multiply(const Polynomial &left, const Polynomial &right, mlir::Type type);

  mlir::scf::ForOp nest;
  llvm::SmallVector<mlir::scf::ForOp> loops;
  llvm::DenseMap<mlir::Value, Dependence> dependence;
  /// A loop's variable here stands for that variable less its middle value.
  llvm::SmallVector<mlir::Value> atomValues;
  mlir::IRMapping hoisted;
  std::map<std::pair<mlir::Operation *, int64_t>, mlir::IRMapping> trips;
  llvm::DenseMap<std::pair<mlir::Value, unsigned>, std::optional<Polynomial>> expanded;
};

} // namespace mote::transforms
