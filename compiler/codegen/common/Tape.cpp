// The tape and the schedule of a gradient, which the runtime keeps.
#include "compiler/codegen/common/HostFunction.h"
#include "compiler/codegen/common/Lowerings.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::codegen {

static abi::Parts partsOf(ArrayAttr kept, const MemoryPlan &memory) {
  std::map<int32_t, std::set<int>> columns;
  for (const Attribute item : kept)
    if (const auto column = dyn_cast<ColumnAttr>(item))
      columns[memory.placeOf(column).owner.pack()].insert(memory.placeOf(column).column);
    else
      columns[memory.ownerOf(cast<FlatSymbolRefAttr>(item)).pack()];
  abi::Parts parts;
  for (const auto &[owner, numbers] : columns)
    parts.push_back({abi::OwnerId::unpack(owner), {numbers.begin(), numbers.end()}});
  return parts;
}

static Value describeEntry(HostFunction &f, ArrayAttr kept, size_t values) {
  std::vector<abi::TapeEntry> &entries = f.memory.description.tapeEntries;
  entries.push_back({partsOf(kept, f.memory), static_cast<int>(values)});
  return f.i32(std::ssize(entries) - 1);
}

Values lower(HostFunction &f, PushOp op) {
  f.callService(MOTE_SERVICE(push),
                {describeEntry(f, op.getKept(), op.getValues().size()), f.packRows(op.getValues(), 1)});
  return {};
}

Values lower(HostFunction &f, PopOp op) {
  const Value rows = f.packRows({}, 1, /*spare=*/op.getNumResults());
  f.callService(MOTE_SERVICE(pop), {describeEntry(f, op.getKept(), op.getNumResults()), rows});
  return llvm::map_to_vector(op.getValues(), [&](OpResult value) {
    return f.load(value.getType(), f.row(rows, value.getResultNumber()));
  });
}

Values lower(HostFunction &f, ScheduleOp op) {
  std::vector<abi::Reversal> &reversals = f.memory.description.reversals;
  abi::Reversal &reversal = reversals.emplace_back(
      abi::Reversal{.trace = traceOf(op.getLoc()),
                    .memory = op.getMemory() ? op.getMemoryAttr().getValueAsDouble() : 0,
                    .steps = static_cast<int64_t>(op.getSteps()),
                    .adjoints = partsOf(op.getAdjoints(), f.memory),
                    .seeds = partsOf(op.getSeeds(), f.memory),
                    .inputs = partsOf(op.getInputs().value_or(f.getArrayAttr({})), f.memory),
                    .outputs = partsOf(op.getOutputs().value_or(f.getArrayAttr({})), f.memory)});
  for (const auto state : op.getStates().getAsRange<ArrayAttr>())
    reversal.states.push_back(partsOf(state, f.memory));
  return {f.callService(MOTE_SERVICE(schedule), {f.i32(std::ssize(reversals) - 1), op.getNext()},
                        f.getI32Type())};
}

} // namespace mote::codegen
