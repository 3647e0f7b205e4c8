#include "compiler/codegen/gpu/TilePlan.h"

#include "compiler/transforms/Utilities.h"
#include "runtime/abi/Abi.h"
#include "runtime/abi/Gpu.h"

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

TilePlan planLoop(ForParticlesOp loop, int binSide, const Schema &schema) {
  TilePlan plan{binSide};
  for (const WindowAttr attribute : loop.getWindowsAttr().getAsRange<WindowAttr>()) {
    SharedWindow &window = plan.windows.emplace_back(measure(attribute, binSide));
    int64_t end = plan.sharedBytes;
    for (const TileAttr tile : attribute.getTiles()) {
      const Type type = schema.field(tile.getColumns().front().getField()).getElementType();
      window.tiles.push_back({tile, type, end});
      end +=
          llvm::alignTo(window.nodes * std::ssize(tile.getColumns()) * type.getIntOrFloatBitWidth() / 8, 8);
      const auto isSparse = [&](ColumnAttr column) { return schema.gridOf(column.getField()).isSparse(); };
      // Adding zero activates a block. A float tile can tell that from no addition, by starting at -0.
      if (tile.getAdds() && type.isInteger() && llvm::any_of(tile.getColumns(), isSparse))
        window.refusal = "it adds integers to a sparse grid";
    }
    if (!window.refusal && end > abi::gpu::kMaxSharedBytes)
      window.refusal = kTooLarge;
    if (!window.refusal)
      plan.sharedBytes = end;
  }
  return plan;
}

} // namespace

DenseMap<Operation *, TilePlan> planTiles(ModuleOp module, const Schema &schema) {
  SmallVector<ForParticlesOp> loops = collect<ForParticlesOp>(module);
  llvm::erase_if(loops, [](ForParticlesOp loop) { return !loop.getWindows(); });
  const auto overflows = [](const TilePlan &plan) {
    return llvm::is_contained(llvm::map_range(plan.windows, std::mem_fn(&SharedWindow::refusal)), kTooLarge);
  };
  std::map<uint32_t, int> sides;
  for (ForParticlesOp loop : loops) {
    const auto rank = static_cast<int>(loop.getKey().front().getTerminator()->getNumOperands());
    int &side = sides.try_emplace(*loop.getFamily(), abi::binSide(rank)).first->second;
    while (side > kLeastBinSide && overflows(planLoop(loop, side, schema)))
      side /= 2;
  }
  DenseMap<Operation *, TilePlan> plans;
  for (ForParticlesOp loop : loops)
    plans[loop] = planLoop(loop, sides[*loop.getFamily()], schema);
  return plans;
}

std::vector<std::string> describe(const TilePlan &plan) {
  if (plan.windows.empty())
    return {};
  std::vector<std::string> lines{
      fmt::format("{} threads per bin of {}^{} cells, with {} bytes of shared memory",
                  abi::gpu::kBlockThreads, plan.binSide, plan.windows.front().size.size(), plan.sharedBytes)};
  for (const SharedWindow &window : plan.windows)
    for (const SharedTile &shared : window.tiles) {
      llvm::SetVector<StringRef> fields;
      for (const ColumnAttr column : shared.tile.getColumns())
        fields.insert(column.getField().getValue());
      const std::string names = llvm::join(fields, " ");
      lines.push_back(
          window.refusal
              ? fmt::format("no tile for {}: {}", names, window.refusal)
              : fmt::format("tile of {} nodes for {}, {}", fmt::join(window.size, "x"), names,
                            shared.tile.getAdds() ? "summed in each warp before its atomics" : "read"));
    }
  return lines;
}

} // namespace mote::codegen
