#include "compiler/codegen/gpu/TilePlan.h"

#include "compiler/transforms/Utilities.h"
#include "runtime/abi/Abi.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace mlir;

namespace mote::codegen {
namespace {

constexpr const char *kTooLarge = "it does not fit in shared memory";
/// Below this, a tile is nearly all halo.
constexpr int kLeastBinSide = 4;

SharedWindow measure(WindowAttr window, int binSide) {
  SharedWindow plan{window};
  for (auto [extent, low, high] :
       llvm::zip(window.getExtent(), window.getShiftLow(), window.getShiftHigh())) {
    plan.corners.push_back(binSide + 2 * kTileMarginCells + high - low);
    plan.size.push_back(plan.corners.back() + extent - 1);
  }
  plan.strides.resize(plan.size.size());
  for (size_t axis = plan.size.size(); axis-- > 0;) {
    plan.strides[axis] = plan.nodes;
    plan.nodes *= plan.size[axis];
  }
  return plan;
}

TilePlan planLoop(ForParticlesOp loop, int binSide, const Schema &schema, const TileOptions &options) {
  TilePlan plan{binSide, options.threads, options.sumsInWarps};
  for (const WindowAttr attribute : loop.getWindowsAttr().getAsRange<WindowAttr>()) {
    SharedWindow &window = plan.windows.emplace_back(measure(attribute, binSide));
    int64_t end = plan.sharedBytes;
    for (const TileAttr tile : attribute.getTiles()) {
      const Type type = schema.field(tile.getColumns().front().getField()).getElementType();
      if (!plan.isStored(window.tiles.emplace_back(SharedTile{tile, type, end})))
        continue;
      end +=
          llvm::alignTo(window.nodes * std::ssize(tile.getColumns()) * type.getIntOrFloatBitWidth() / 8, 8);
      const auto isSparse = [&](ColumnAttr column) { return schema.gridOf(column.getField()).isSparse(); };
      // Adding zero activates a block. A float tile can tell that from no addition, by starting at -0.
      if (tile.getAdds() && type.isInteger() && llvm::any_of(tile.getColumns(), isSparse))
        window.refusal = "it adds integers to a sparse grid";
    }
    if (!window.refusal && end > options.sharedBytes)
      window.refusal = kTooLarge;
    if (!window.refusal)
      plan.sharedBytes = end;
  }
  return plan;
}

} // namespace

DenseMap<Operation *, TilePlan> planTiles(ModuleOp module, const Schema &schema, const TileOptions &options) {
  SmallVector<ForParticlesOp> loops = collect<ForParticlesOp>(module);
  llvm::erase_if(loops, [](ForParticlesOp loop) { return !loop.getWindows(); });
  const auto overflows = [](const TilePlan &plan) {
    return llvm::is_contained(llvm::map_range(plan.windows, std::mem_fn(&SharedWindow::refusal)), kTooLarge);
  };
  std::map<uint32_t, int> sides;
  for (ForParticlesOp loop : loops) {
    const auto rank = static_cast<int>(loop.getKey().front().getTerminator()->getNumOperands());
    const auto wanted = int(std::ldexp(abi::binSide(rank), options.binDoublings));
    int &side = sides.try_emplace(*loop.getFamily(), wanted).first->second;
    while (side > kLeastBinSide && overflows(planLoop(loop, side, schema, options)))
      side /= 2;
  }
  DenseMap<Operation *, TilePlan> plans;
  for (ForParticlesOp loop : loops)
    plans[loop] = planLoop(loop, sides[*loop.getFamily()], schema, options);
  return plans;
}

void planBlocks(TilePlan &plan, const Schema &schema, const MemoryPlan &memory, int64_t limit) {
  for (auto [number, window] : llvm::enumerate(plan.windows))
    for (const SharedTile &shared : window.tiles)
      for (const ColumnAttr column : shared.tile.getColumns()) {
        const abi::Grid &grid = memory.grid(memory.placeOf(column).owner);
        SharedBlocks blocks{schema.ownerOf(column.getField()), number, {}, 1, plan.sharedBytes};
        if (!grid.isSparse() || window.refusal ||
            llvm::is_contained(llvm::map_range(plan.blocks, std::mem_fn(&SharedBlocks::grid)), blocks.grid))
          continue;
        for (const int64_t nodes : window.size)
          blocks.count *=
              blocks.size.emplace_back(llvm::divideCeilSigned(nodes - 1, grid.levelSides.back()) + 1);
        if (const int64_t end = plan.sharedBytes + 2 * blocks.count * int64_t{sizeof(int32_t)};
            blocks.count <= plan.threads && end <= limit) {
          plan.sharedBytes = end;
          plan.blocks.push_back(blocks);
        }
      }
}

std::vector<std::string> describe(const TilePlan &plan) {
  if (plan.windows.empty())
    return {};
  std::vector<std::string> lines{
      fmt::format("{} threads per bin of {}^{} cells, with {} bytes of shared memory", plan.threads,
                  plan.binSide, plan.windows.front().size.size(), plan.sharedBytes)};
  for (const SharedWindow &window : plan.windows)
    for (const SharedTile &shared : window.tiles) {
      llvm::SetVector<StringRef> fields;
      for (const ColumnAttr column : shared.tile.getColumns())
        fields.insert(column.getField().getValue());
      const std::string names = llvm::join(fields, " ");
      if (window.refusal)
        lines.push_back(fmt::format("no tile for {}: {}", names, window.refusal));
      else if (!plan.isStored(shared))
        lines.push_back(fmt::format("{} summed in each warp, and added to the grid", names));
      else
        lines.push_back(fmt::format("tile of {} nodes for {}, {}", fmt::join(window.size, "x"), names,
                                    shared.tile.getAdds() ? "added to" : "read"));
    }
  return lines;
}

} // namespace mote::codegen
