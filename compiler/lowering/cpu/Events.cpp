// Ops that hand their work to the runtime, lane by lane: messages, failures, files, and added or removed
// elements.
#include "compiler/lowering/cpu/Addresses.h"
#include "compiler/lowering/cpu/Lowerings.h"
#include "compiler/transforms/Utilities.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace mlir;

namespace mote::lowering {

/// The batch's ids are read here, so that a loop that only needs them to fail never touches them.
static Values elementRows(Function &f) {
  if (!f.batch)
    return {};
  Values element = f.batch->indices;
  if (auto loop = dyn_cast<ForParticlesOp>(*f.batch->loop))
    element = {loadFrom(f, ownParticle(f, f.layout.idPlace(f.layout.ownerOf(loop.getSetAttr()))),
                        withLanes(f.getI32Type(), f.batch->lanes), f.batch->mask)};
  return llvm::map_to_vector(element, [&](Value index) { return f.resize(index, 64); });
}

static Value raise(Function &f, Operation *op, abi::Event event, Value mask, ValueRange values) {
  event.trace = traceOf(op->getLoc());
  event.phase = phaseOf(op);
  for (const Value value : values)
    event.values.push_back(scalarOf(value.getType()));
  auto &events = f.layout.description.events;
  events.push_back(std::move(event));
  if (f.batch && f.target.offloader) {
    f.when(mask, [&] { f.target.offloader->raise(f, static_cast<int>(events.size()) - 1, values); });
    return nullptr;
  }
  Values rows = elementRows(f);
  llvm::append_range(rows, values);
  const Value packed = f.packRows(rows, f.batch ? f.batch->lanes : 1);
  return f.callService(MOTE_SERVICE(event), {f.i32(std::ssize(events) - 1), f.toBits(mask), packed},
                       f.getI32Type());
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

static void checkCell(Function &f, CheckIndexOp op, GridOp grid) {
  Value legal;
  std::vector<int64_t> firsts, lasts;
  for (auto [axis, index] : llvm::enumerate(op.getIndices())) {
    const auto [first, last] = grid.getLegalRange(axis);
    legal = f.both(legal, f.inRange(index, first, last));
    firsts.push_back(first);
    lasts.push_back(last);
  }
  const Value failing = failingLanes(f, op, legal);
  f.rarely(f.any(failing), [&] {
    const std::string index =
        fmt::format("index [{}]", fmt::join(std::vector<std::string>(firsts.size(), "{}"), ", "));
    const std::string name = grid.getName().str();
    Value plausible;
    for (const Value along : op.getIndices())
      plausible = f.both(plausible, f.inRange(along, -kIndexLimit, kIndexLimit));
    // An element's first failure is the one that counts, so the second message gets the remaining lanes.
    raiseFailure(
        f, op, f.both(failing, f.negate(plausible)),
        fmt::format("{} of `{}` is beyond 2^30, as from a position that is NaN or has blown up", index, name),
        op.getIndices());
    raiseFailure(f, op, failing,
                 fmt::format("{} is outside `{}`, whose cells are [{}] to [{}]", index, name,
                             fmt::join(firsts, ", "), fmt::join(lasts, ", ")),
                 op.getIndices());
  });
}

Values lower(Function &f, CheckIndexOp op) {
  if (GridOp grid = f.schema.grid(op.getOwnerAttr())) {
    checkCell(f, op, grid);
    return {};
  }
  const Value slots =
      findSlots(f, f.layout.ownerOf(op.getOwnerAttr()), op.getIndices().front(), op.getMask());
  failUnless(f, op, f.compare(IntTest::sge, slots, 0),
             "`" + op.getOwner().str() + "` has no particle with id {}", op.getIndices());
  return {};
}

Values lower(Function &f, EmitOp op) {
  const Value id =
      raise(f, op, {.kind = abi::Event::Kind::Emit, .owner = f.layout.ownerOf(op.getSetAttr()).number},
            op.getMask(), op.getValues());
  return op.getId() ? Values{id} : Values{};
}

Values lower(Function &f, RemoveOp op) {
  const Owner owner = f.layout.ownerOf(op.getOwnerAttr());
  if (owner.kind == Owner::Kind::Set) {
    raise(f, op, {.kind = abi::Event::Kind::RemoveParticle, .owner = owner.number}, op.getMask(),
          op.getIndices());
    return {};
  }
  const Cell cell = applyBoundary(f, f.layout.grid(owner), op.getIndices());
  raise(f, op, {.kind = abi::Event::Kind::DeactivateCell, .owner = owner.number},
        f.both(op.getMask(), cell.valid), cell.indices);
  return {};
}

template <class FileOp>
static Values raiseForFile(Function &f, FileOp op, abi::Event::Kind ofSet, abi::Event::Kind ofGrid,
                           abi::ColumnNames columnNames = {}) {
  const Owner owner = f.layout.ownerOf(op.getOwnerAttr());
  raise(f, op,
        {.kind = owner.kind == Owner::Kind::Set ? ofSet : ofGrid,
         .owner = owner.number,
         .format = op.getFormat().str(),
         .columnNames = std::move(columnNames)},
        nullptr, op.getValues());
  return {};
}

Values lower(Function &f, SaveFileOp op) {
  return raiseForFile(f, op, abi::Event::Kind::SaveSet, abi::Event::Kind::SaveGrid);
}

Values lower(Function &f, LoadFileOp op) {
  abi::ColumnNames columnNames;
  for (const NamedAttribute option : op.getColumns().value_or(f.getDictionaryAttr({})))
    for (const StringRef name : cast<ArrayAttr>(option.getValue()).getAsValueRange<StringAttr>())
      columnNames[option.getName().str()].push_back(name.str());
  return raiseForFile(f, op, abi::Event::Kind::LoadSet, abi::Event::Kind::LoadGrid, std::move(columnNames));
}

Values lower(Function &f, AliveOp op) {
  const Value failed =
      f.compare(IntTest::ne, f.load(f.getI64Type(), f.at(f.worker, MOTE_MEMBER(Worker, failed))), 0);
  const auto ask = [&] {
    const Value element = f.packRows(elementRows(f), f.batch->lanes);
    return Values{f.fromBits(
        f.callService(MOTE_SERVICE(alive), {f.i32(phaseOf(op)), element}, f.getI32Type()), f.batch->lanes)};
  };
  return f.choose(f.unlikely(failed), ask, [&] { return Values{f.integer(op.getType(), 1)}; });
}

} // namespace mote::lowering
