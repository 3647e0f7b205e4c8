// Ops that hand their work to the runtime, lane by lane: messages, failures, files, and added or removed
// elements.
#include "compiler/codegen/common/Lowerings.h"
#include "compiler/transforms/Utilities.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace mlir;

namespace mote::codegen {

static Value raise(Function &f, Operation *op, abi::Event event, Value mask, ValueRange values) {
  event.trace = traceOf(op->getLoc());
  event.phase = phaseOf(op);
  for (const Value value : values)
    event.values.push_back(scalarOf(value.getType()));
  if (f.loop.op)
    f.loopDescription().raises = true;
  auto &events = f.memory.description.events;
  events.push_back(std::move(event));
  return f.raise(static_cast<int>(events.size()) - 1, mask, values);
}

static void raiseFailure(Function &f, Operation *op, Value failing, const std::string &format,
                         ValueRange values) {
  raise(f, op, {.kind = abi::Event::Kind::Fail, .format = format}, failing, values);
}

static Value failingLanes(Function &f, Operation *op, Value holds) {
  return f.both(cast<Masked>(op).getMask(), f.negate(holds));
}

void failUnless(Function &f, Operation *op, Value holds, const std::string &format, ValueRange values) {
  const Value failing = failingLanes(f, op, holds);
  f.rarely(f.any(failing), [&] { raiseFailure(f, op, failing, format, values); });
}

Values lower(Function &f, PrintOp op) {
  raise(f, op, {.kind = abi::Event::Kind::Print, .format = op.getFormat().str()}, op.getMask(),
        op.getValues());
  return {};
}

Values lower(Function &f, CheckOp op) {
  failUnless(f, op, op.getCondition(), op.getFormat().str(), op.getValues());
  return {};
}

static void checkCell(Function &f, CheckIndexOp op, const abi::Grid &grid) {
  Value legal = f.integer(f.getI1Type(), 1);
  for (auto [axis, index] : llvm::enumerate(op.getIndices()))
    legal = f.both(legal, grid.boundary(axis) == abi::Boundary::Error
                              ? isInside(f, grid, axis, index)
                              : f.inRange(index, -kIndexLimit, kIndexLimit));
  const Value failing = failingLanes(f, op, legal);
  f.rarely(f.any(failing), [&] {
    const size_t rank = op.getIndices().size();
    const std::string holes = fmt::format("[{}]", fmt::join(std::vector<std::string>(rank, "{}"), ", "));
    Value plausible;
    for (const Value along : op.getIndices())
      plausible = f.both(plausible, f.inRange(along, -kIndexLimit, kIndexLimit));
    // An element's first failure is the one that counts, so the second message gets the remaining lanes.
    raiseFailure(
        f, op, f.both(failing, f.negate(plausible)),
        fmt::format("index {} of `{}` is beyond 2^30, as from a position that is NaN or has blown up", holes,
                    grid.name),
        op.getIndices());
    if (grid.shape.empty())
      return;
    Values values = op.getIndices();
    for (const auto end : {originOf, lastIndexOf})
      for (size_t axis = 0; axis < rank; ++axis)
        values.push_back(end(f, grid, axis, 32));
    raiseFailure(f, op, failing,
                 fmt::format("index {0} is outside `{1}`, whose cells are {0} to {0}", holes, grid.name),
                 values);
  });
}

Values lower(Function &f, CheckIndexOp op) {
  if (const abi::OwnerId owner = f.memory.ownerOf(op.getOwnerAttr()); owner.isGrid()) {
    checkCell(f, op, f.memory.grid(owner));
    return {};
  }
  const Value slots = f.findSlots(f.memory.ownerOf(op.getOwnerAttr()), op.getIndices().front(), op.getMask());
  failUnless(f, op, f.compare(IntTest::sge, slots, 0),
             "`" + op.getOwner().str() + "` has no particle with id {}", op.getIndices());
  return {};
}

Values lower(Function &f, EmitOp op) {
  const Value id = raise(f, op, {.kind = abi::Event::Kind::Emit, .owner = f.memory.ownerOf(op.getSetAttr())},
                         op.getMask(), op.getValues());
  return op.getId() ? Values{f.resize(id, op.getId().getType().getIntOrFloatBitWidth())} : Values{};
}

Values lower(Function &f, RemoveOp op) {
  const abi::OwnerId owner = f.memory.ownerOf(op.getOwnerAttr());
  const Cell cell =
      owner.isGrid() ? applyBoundary(f, f.memory.grid(owner), op.getIndices()) : Cell{op.getIndices()};
  raise(f, op, {.kind = abi::Event::Kind::Remove, .owner = owner}, f.both(op.getMask(), cell.valid),
        cell.indices);
  return {};
}

template <class FileOp>
static Values raiseForFile(Function &f, FileOp op, abi::Event event) {
  event.owner = f.memory.ownerOf(op.getOwnerAttr());
  event.format = op.getFormat();
  raise(f, op, std::move(event), nullptr, op.getValues());
  return {};
}

Values lower(Function &f, SaveFileOp op) { return raiseForFile(f, op, {.kind = abi::Event::Kind::Save}); }

Values lower(Function &f, LoadFileOp op) {
  abi::ColumnNames columnNames;
  for (const NamedAttribute option : op.getColumns().value_or(f.getDictionaryAttr({})))
    for (const StringRef name : cast<ArrayAttr>(option.getValue()).getAsValueRange<StringAttr>())
      columnNames[option.getName().str()].push_back(name.str());
  return raiseForFile(f, op, {.kind = abi::Event::Kind::Load, .columnNames = std::move(columnNames)});
}

Values lower(Function &f, LoadDistanceOp op) {
  const ColumnPlace place = f.memory.placeOf(op.getFieldAttr(), 0);
  raise(f, op,
        {.kind = abi::Event::Kind::LoadDistance,
         .owner = place.owner,
         .format = op.getFormat().str(),
         .target = place.column},
        nullptr, op->getOperands());
  return {};
}

Values lower(Function &f, ResizeOp op) {
  raise(f, op, {.kind = abi::Event::Kind::Resize, .owner = f.memory.ownerOf(op.getGridAttr())}, nullptr,
        op->getOperands());
  return {};
}

Values lower(Function &f, RecordOp op) {
  std::vector<abi::Table> &tables = f.memory.description.tables;
  const auto number = std::ranges::find(tables, op.getTable(), &abi::Table::name) - tables.begin();
  raise(f, op, {.kind = abi::Event::Kind::Record, .target = int(number)}, nullptr, op.getValues());
  return {};
}

} // namespace mote::codegen
