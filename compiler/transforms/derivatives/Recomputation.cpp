#include "compiler/transforms/derivatives/Recomputation.h"

#include <bit>

using namespace mlir;

namespace mote::derivatives {

static constexpr int64_t kLargestArray = 4096;

static int64_t sizeOf(ArrayAttr array) { return cast<IntegerAttr>(array[1]).getInt(); }

/// The columns of which an own load may follow an own store.
static Columns findReadBack(Operation *scope) {
  Columns stored, readBack;
  scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<StoreOp, scf::ForOp, scf::WhileOp, NearOp>(op))
      op->walk([&](StoreOp store) {
        if (store.getOwn())
          stored.insert(columnOf(store));
      });
    if (auto load = dyn_cast<LoadOp>(op); load && load.getOwn() && stored.contains(columnOf(load)))
      readBack.insert(columnOf(load));
  });
  return readBack;
}

Recomputation::Recomputation(Code &code, Operation *scope, IRMapping &primal)
    : code(code), primal(primal), logged(findReadBack(scope)) {
  scope->walk([&](ArrayStoreOp store) { storedArrays.insert(arrayOf(store)); });
  wanted = readBy(scope);
  if (!logged.empty())
    startLog(cast<ParallelLoop>(scope));
}

void Recomputation::startLog(ParallelLoop loop) {
  const bool hasWideIds = isa<ForParticlesOp>(*loop) && loop.element().front().getType().isInteger(64);
  const size_t rank = loop.element().size() + 1 + hasWideIds;
  if (rank > abi::kMaxRank)
    throw Refusal{loop.getLoc(), "a loop over four axes that reads back what it has stored in `" +
                                     logged.front().getField().getValue().str() +
                                     "` cannot be differentiated; keep the value in a variable"};
  log = code.context.schema.hiddenGrid("(log " + Twine(rank) + ")", rank, std::nullopt);
  scratch = logged;
  logLength = code.declare(code.i32(0));
  if (hasWideIds) {
    const Value id = primal.lookup(loop.element().front()), row = code.integer(id.getType(), kIndexLimit);
    for (const Value digit : {code.make<arith::DivUIOp>(id, row), code.make<arith::RemUIOp>(id, row)})
      element.push_back(code.convert(digit, code.getI32Type()));
    return;
  }
  for (const auto [axis, index] : llvm::enumerate(loop.element())) {
    auto box = dyn_cast<ForBoxOp>(*loop);
    // This keeps any element within a grid's indices.
    const Value first = box ? code.add(box.getLow()[axis], code.integer(index.getType(), kIndexLimit))
                            : code.i32(isa<ForCellsOp>(*loop) ? 0 : kIndexLimit);
    element.push_back(code.convert(code.subtract(primal.lookup(index), first), code.getI32Type()));
  }
}

Values Recomputation::placeInLog(Value position) {
  Values indices{position};
  indices.append(element);
  return indices;
}

ColumnAttr Recomputation::logColumn(const Twine &name, Type type) {
  const ColumnAttr column = code.context.hiddenColumn(log, name, type);
  scratch.insert(column);
  return column;
}

ColumnAttr Recomputation::indexColumn(size_t axis, Type type) {
  return logColumn(type.isInteger(64) ? Twine("id") : "index " + Twine(axis), type);
}

void Recomputation::logStore(StoreOp store) {
  const Values place = placeInLog(code.count(logLength));
  const auto write = [&](ColumnAttr column, Value value) { code.store(column, place, value, /*own=*/true); };
  Values indices;
  for (const auto [axis, index] : llvm::enumerate(store.getIndices()))
    write(indexColumn(axis, index.getType()), indices.emplace_back(primal.lookupOrDefault(index)));
  write(logColumn("column", code.getI32Type()),
        code.i32(llvm::find(logged, columnOf(store)) - logged.begin()));
  write(logColumn("value", store.getValue().getType()), code.load(columnOf(store), indices, /*own=*/true));
}

void Recomputation::rewind(Value mark) {
  const auto undo = [&] {
    code.addTo(logLength, code.i32(-1));
    const Values place = placeInLog(code.get(logLength));
    const auto read = [&](ColumnAttr column) { return code.load(column, place, /*own=*/true); };
    const Value which = read(logColumn("column", code.getI32Type()));
    for (const auto [number, column] : llvm::enumerate(logged))
      code.ifThen(code.compare(IntTest::eq, which, code.i32(int64_t(number))), [&] {
        const Schema &schema = code.context.schema;
        Values indices;
        for (const Type type : schema.indexTypesOf(schema.ownerOf(column.getField())))
          indices.push_back(read(indexColumn(indices.size(), type)));
        code.store(column, indices, read(logColumn("value", code.context.typeOf(column))), /*own=*/true);
      });
  };
  code.whileTrue([&] { return code.compare(IntTest::sgt, code.get(logLength), mark); }, undo);
}

void Recomputation::finish() {
  if (log)
    rewind(code.i32(0));
}

void Recomputation::run(Block &block) {
  for (Operation &op : block.without_terminator())
    run(&op);
}

void Recomputation::run(Operation *op) {
  code.setLoc(op->getLoc());
  if (isControlFlow(op))
    return repeat(op, [&](Block &block) { run(block); });
  auto store = dyn_cast<StoreOp>(op);
  const bool isLogged = store && store.getOwn() && wanted.log && logged.contains(columnOf(store));
  if (op->hasAttr(kKeptValueAttribute))
    return primal.map(store.getValue(), code.load(code.context.adjointOf(columnOf(store)),
                                                  primal.lookup(store.getIndices().front()), /*own=*/true));
  if (isLogged)
    logStore(store);
  if (isLogged || (isa<ArrayStoreOp>(op) && wanted.arrays.contains(arrayOf(op))))
    ++changes;
  else if (op->getNumResults() == 0)
    return onEffect ? onEffect(op) : void();
  // A copy leaves out the arguments that are mapped, as those of a rule that was copied before are.
  op->walk([&](Block *block) {
    for (const Value argument : block->getArguments())
      primal.erase(argument);
  });
  code.clone(*op, primal);
}

void Recomputation::repeat(Operation *op, function_ref<void(Block &)> fill,
                           function_ref<void(Block &)> after) {
  Operation *copy = code.insert(op->cloneWithoutRegions(primal));
  const OpBuilder::InsertionGuard guard(code);
  for (auto [region, target] : llvm::zip(op->getRegions(), copy->getRegions()))
    for (Block &block : region) {
      const SmallVector<Location> places(block.getNumArguments(), op->getLoc());
      primal.map(block.getArguments(),
                 code.createBlock(&target, {}, block.getArgumentTypes(), places)->getArguments());
      Operation *end = UnrealizedConversionCastOp::create(code, TypeRange(), ValueRange());
      code.setInsertionPoint(end);
      fill(block);
      code.setInsertionPoint(code.clone(*block.getTerminator(), primal));
      end->erase();
      if (after)
        after(block);
    }
}

Recomputation::Memory Recomputation::readBy(Operation *op) const {
  Memory memory;
  op->walk([&](Operation *inner) {
    if (isa<ArrayLoadOp>(inner) && storedArrays.contains(arrayOf(inner)))
      memory.arrays.insert(arrayOf(inner));
    else if (auto load = dyn_cast<LoadOp>(inner))
      memory.log |= load.getOwn() && logged.contains(columnOf(load));
  });
  return memory;
}

bool Recomputation::logsIn(Operation *op) const {
  return llvm::any_of(collect<StoreOp>(op), [&](StoreOp store) { return logged.contains(columnOf(store)); });
}

Recomputation::Shelf Recomputation::makeShelf(const Memory &memory, int64_t mostSlots) {
  Shelf shelf{mostSlots};
  for (const ArrayAttr array : memory.arrays) {
    shelf.slots = std::min(shelf.slots, int64_t(std::bit_floor(uint64_t(kLargestArray / sizeOf(array)))));
    shelf.copies[array] = code.context.nextArray++;
  }
  if (memory.log)
    shelf.marks = code.context.nextArray++;
  return shelf;
}

void Recomputation::copyArray(ArrayAttr array, unsigned copy, int64_t slots, Value slot, bool back) {
  const int64_t size = sizeOf(array);
  code.forRange(code.i32(0), code.i32(size), [&](Value entry) {
    std::tuple<unsigned, int64_t, Value> from(cast<IntegerAttr>(array[0]).getInt(), size, entry),
        to(copy, size * slots, code.add(code.multiply(slot, code.i32(size)), entry));
    if (back)
      std::swap(from, to);
    const Value value = ArrayLoadOp::create(code, cast<TypeAttr>(array[2]).getValue(), std::get<0>(from),
                                            std::get<1>(from), std::get<2>(from), Value());
    ArrayStoreOp::create(code, std::get<0>(to), std::get<1>(to), std::get<2>(to), value, Value());
  });
}

void Recomputation::save(const Shelf &shelf, Value slot) {
  for (const auto [array, copy] : shelf.copies)
    copyArray(array, copy, shelf.slots, slot, /*back=*/false);
  if (shelf.marks)
    ArrayStoreOp::create(code, *shelf.marks, shelf.slots, slot, code.get(logLength), Value());
}

void Recomputation::restore(const Shelf &shelf, Value slot) {
  changes += !shelf.copies.empty() || shelf.marks;
  for (const auto [array, copy] : shelf.copies)
    copyArray(array, copy, shelf.slots, slot, /*back=*/true);
  if (shelf.marks)
    rewind(ArrayLoadOp::create(code, code.getI32Type(), *shelf.marks, shelf.slots, slot, Value()));
}

} // namespace mote::derivatives
