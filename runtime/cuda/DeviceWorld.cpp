#include "runtime/cuda/DeviceWorld.h"

#include "runtime/device/Scalars.h"
#include "runtime/program/Format.h"

#include <cassert>

namespace mote::runtime::cuda {

DeviceWorld::DeviceWorld(const abi::Description &description, const abi::GpuLoops &loops, Device &device,
                         const RunOptions &options)
    : description(description), loops(loops), device(device), options(options),
      globals(description.globals.recordBytes), setViews(description.sets.size()),
      gridViews(description.grids.size()), failures(description, loops, device),
      searches(description, sets, device, failures) {
  for (const abi::Column &column : description.globals.columns)
    storeBits(&globals[column.offset], abi::sizeOf(column.type), column.initialBits);
  for (size_t set = 0; set < setViews.size(); ++set)
    sets.emplace_back(description.sets[set], setViews[set], device);
  for (const abi::Grid &grid : description.grids)
    grids.emplace_back(grid, device);
}

int32_t DeviceWorld::carryOut(const abi::Event &event, std::span<const uint64_t> values, bool fromLoop) {
  using Kind = abi::Event::Kind;
  switch (event.kind) {
  case Kind::Fail:
    throw RunError(formatEvent(event, values), event.trace);
  case Kind::Print:
    // Nothing may be printed that comes after a failure.
    if (!fromLoop)
      failures.check();
    options.print(formatEvent(event, values));
    break;
  case Kind::Emit:
    return sets[event.owner].emit(values);
  case Kind::RemoveParticle:
    if (fromLoop)
      sets[event.owner].removeLater(fromBits<int32_t>(values[0]));
    else
      sets[event.owner].remove(fromBits<int32_t>(values[0]));
    break;
  case Kind::DeactivateCell: {
    Index index{};
    std::ranges::transform(event.values, values, index.begin(), integerFromBits);
    grids[event.owner].deactivate(index);
    break;
  }
  default:
    assert(false && "files are the engine's business");
  }
  return 0;
}

} // namespace mote::runtime::cuda
