// One op's way into a tile: where each particle's stencil starts, and how its rows are laid out.
#pragma once

#include "compiler/codegen/common/StencilAlgebra.h"
#include "compiler/codegen/cpu/RowShuffles.h"

namespace mote::codegen {

class TileAccess {
public:
  /// `start` is each lane's position in the tile, in nodes.
  TileAccess(CpuFunction &f, mlir::Operation *op, const abi::Window &window, const abi::Tile &tile,
             Value start, StencilAttr stencil, ValueRange weights);

  Value weight(unsigned axis, int64_t table, int64_t position) const {
    return weights[stencil.getTableStart(axis, table) + position];
  }
  /// Every position on the axes before the last.
  llvm::SmallVector<Choice> rowPositions() const;
  Value rowAddress(Value corner, const Choice &position, const Segment &segment);

  /// Stack memory of the batch's own among those of its strip.
  Value allocate(int64_t bytes);
  /// Puts a vector where `inLane` can read it. Gives null for a scalar.
  Value keep(Value value);
  Value inLane(Value value, Value kept, Value lane);
  /// The address of a lane's corner, from its kept `startBytes`.
  Value cornerOf(Value keptStart, Value lane);
  /// Lets the batches of a strip catch up with each other, if the op runs once for each.
  void endStage();

  CpuFunction &f;
  const abi::Tile &tile;
  StencilAttr stencil;
  Values weights;
  unsigned lastAxis;
  Type element;
  RowShuffles shuffles;
  Value mask, startBytes;

private:
  mlir::Operation *op;
  const abi::Window &window;
};

/// Each gives, or takes, for each term a value per column of the tile.
Values gatherAcrossParticles(TileAccess &access);
void scatterAcrossParticles(TileAccess &access, ValueRange values);
Values gatherByParticle(TileAccess &access);
void scatterByParticle(TileAccess &access, ValueRange values);

} // namespace mote::codegen
