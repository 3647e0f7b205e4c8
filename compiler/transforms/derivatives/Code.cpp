#include "compiler/transforms/derivatives/Code.h"

#include "compiler/transforms/derivatives/Locals.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace mote::derivatives {

Context::Context(ModuleOp module, bool checksFinite)
    : schema(module), types(module), checksFinite(checksFinite) {
  module.walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op).Case<ArrayLoadOp, ArrayStoreOp>(
        [&](auto access) { nextArray = std::max(nextArray, access.getArray() + 1); });
  });
}

ColumnAttr Context::partnerOf(ColumnAttr column, StringRef suffix, Type type) {
  FieldOp field = schema.field(column.getField());
  return ColumnAttr::get(column.getContext(),
                         schema.hiddenField(field.getName() + suffix, field.getOwnerAttr(),
                                            type ? type : field.getElementType(), field.getShape()),
                         column.getEntry());
}

ColumnAttr Context::adjointOf(ColumnAttr column) { return partnerOf(column, abi::kRunningGradSuffix); }

ColumnAttr Context::hiddenColumn(FlatSymbolRefAttr owner, const Twine &name, Type type) {
  std::string full = owner ? owner.getValue().str() + "." : "";
  llvm::raw_string_ostream(full) << '(' << name << ' ' << type << ')';
  return ColumnAttr::get(type.getContext(), schema.hiddenField(full, owner, type, {}), 0);
}

Value Code::add(Value a, Value b) {
  if (!a || !b)
    return a ? a : b;
  return isFloat(a) ? make<arith::AddFOp>(a, b) : make<arith::AddIOp>(a, b);
}

Value Code::subtract(Value a, Value b) {
  return isFloat(a) ? make<arith::SubFOp>(a, b) : make<arith::SubIOp>(a, b);
}

Value Code::multiply(Value a, Value b) {
  return isFloat(a) ? make<arith::MulFOp>(a, b) : make<arith::MulIOp>(a, b);
}

Value Code::convert(Value value, Type type) {
  if (value.getType() == type)
    return value;
  const bool widens = type.getIntOrFloatBitWidth() > value.getType().getIntOrFloatBitWidth();
  if (isFloat(value))
    return widens ? make<arith::ExtFOp>(type, value) : make<arith::TruncFOp>(type, value);
  if (value.getType().isInteger(1))
    return make<arith::ExtUIOp>(type, value);
  return widens ? make<arith::ExtSIOp>(type, value) : make<arith::TruncIOp>(type, value);
}

Value Code::isZero(Value value) {
  return isFloat(value) ? compare(FloatTest::OEQ, value, zero(value.getType()))
                        : compare(IntTest::eq, value, zero(value.getType()));
}

Value Code::load(ColumnAttr column, ValueRange indices, bool own) {
  return LoadOp::create(*this, context.typeOf(column), column.getField().getValue(), column.getEntry(),
                        indices, own, Value());
}

StoreOp Code::store(ColumnAttr column, ValueRange indices, Value value, bool own) {
  return StoreOp::create(*this, column.getField().getValue(), column.getEntry(), indices, value, own,
                         Value());
}

void Code::accumulate(ColumnAttr column, ValueRange indices, Value value, Combiner combiner) {
  AccumulateOp::create(*this, column.getField().getValue(), column.getEntry(), indices, combiner, value,
                       Value());
}

void Code::addTo(ColumnAttr column, ValueRange indices, Value value, bool own) {
  store(column, indices, add(load(column, indices, own), value), own);
}

Value Code::take(ColumnAttr column, ValueRange indices, bool own) {
  const Value value = load(column, indices, own);
  store(column, indices, zero(value.getType()), own);
  return value;
}

Local Code::declare(Value first) {
  const Local local{context.nextLocal++, first.getType()};
  set(local, first);
  return local;
}

Value Code::get(Local local) {
  auto op = UnrealizedConversionCastOp::create(*this, local.type, ValueRange());
  op->setAttr(kLocalAttribute, getI64IntegerAttr(local.number));
  return op.getResult(0);
}

void Code::set(Local local, Value value) {
  UnrealizedConversionCastOp::create(*this, TypeRange(), value)
      ->setAttr(kLocalAttribute, getI64IntegerAttr(local.number));
}

Value Code::count(Local local) {
  const Value before = get(local);
  set(local, add(before, integer(local.type, 1)));
  return before;
}

scf::IfOp Code::ifThen(Value condition, function_ref<void()> body) {
  auto branch = scf::IfOp::create(*this, condition);
  const InsertionGuard guard(*this);
  setInsertionPoint(branch.thenYield());
  body();
  return branch;
}

void Code::forRange(Value first, Value end, function_ref<void(Value)> body) {
  auto loop = scf::ForOp::create(*this, first, end, integer(first.getType(), 1));
  const InsertionGuard guard(*this);
  setInsertionPoint(loop.getBody()->getTerminator());
  body(loop.getInductionVar());
}

void Code::whileTrue(function_ref<Value()> test, function_ref<void()> body) {
  auto loop = scf::WhileOp::create(*this, TypeRange(), ValueRange(), nullptr, nullptr);
  const InsertionGuard guard(*this);
  setInsertionPointToEnd(loop.getBeforeBody());
  scf::ConditionOp::create(*this, test(), ValueRange());
  setInsertionPointToEnd(loop.getAfterBody());
  setInsertionPoint(scf::YieldOp::create(*this));
  body();
}

ParallelLoop Code::forElements(FlatSymbolRefAttr owner, function_ref<void(ValueRange)> body) {
  const auto [block, point] = std::pair(getInsertionBlock(), getInsertionPoint());
  ParallelLoop loop = buildElementLoop(*this, owner, context.schema);
  body(loop.element());
  setInsertionPoint(block, point);
  return loop;
}

ParallelLoop Code::forSameElements(ParallelLoop model, function_ref<void(ValueRange)> body) {
  if (auto particles = dyn_cast<ForParticlesOp>(*model))
    return forElements(particles.getSetAttr(), body);
  if (auto cells = dyn_cast<ForCellsOp>(*model))
    return forElements(cells.getGridAttr(), body);
  auto box = cast<ForBoxOp>(*model);
  auto loop = ForBoxOp::create(*this, TypeRange(), box.getLow(), box.getHigh());
  const InsertionGuard guard(*this);
  Block *block = createBlock(&loop.getRegion(), {}, box.getLow().getTypes(),
                             SmallVector<Location>(box.getLow().size(), getLoc()));
  setInsertionPoint(YieldOp::create(*this));
  body(block->getArguments());
  return loop;
}

void Code::forOwner(FlatSymbolRefAttr owner, function_ref<void(ValueRange, bool)> body) {
  if (owner)
    forElements(owner, [&](ValueRange element) { body(element, true); });
  else
    body({}, false);
}

void Code::clearFields(const Columns &columns) {
  llvm::MapVector<FlatSymbolRefAttr, llvm::SetVector<FlatSymbolRefAttr>> fields;
  for (const ColumnAttr column : columns)
    fields[context.ownerOf(column)].insert(column.getField());
  for (const auto &[owner, names] : fields) {
    if (context.schema.grid(owner)) {
      for (const FlatSymbolRefAttr name : names)
        ClearOp::create(*this, name);
      continue;
    }
    forOwner(owner, [&](ValueRange element, bool own) {
      for (const FlatSymbolRefAttr name : names)
        for (const ColumnAttr column : context.schema.columnsOf(name))
          store(column, element, zero(context.typeOf(column)), own);
    });
  }
}

Operation *appendResults(Operation *op, TypeRange types) {
  SmallVector<Type> all(op->getResultTypes());
  llvm::append_range(all, types);
  Operation *wider = OpBuilder(op).insert(Operation::create(
      op->getLoc(), op->getName(), all, op->getOperands(), op->getDiscardableAttrDictionary(),
      op->getPropertiesStorage(), {}, op->getNumRegions()));
  for (auto [region, old] : llvm::zip(wider->getRegions(), op->getRegions()))
    region.takeBody(old);
  op->replaceAllUsesWith(wider->getResults().drop_back(types.size()));
  op->erase();
  return wider;
}

ParallelLoop appendTotals(ParallelLoop loop, TypeRange types, ArrayRef<Combiner> combiners) {
  if (types.empty())
    return loop;
  SmallVector<int32_t> all(getCombiners(loop));
  for (size_t total = 0; total < types.size(); ++total)
    all.push_back(static_cast<int32_t>(combiners.empty() ? Combiner::Add : combiners[total]));
  loop->setAttr(kCombinersAttribute, Builder(loop).getDenseI32ArrayAttr(all));
  return cast<ParallelLoop>(appendResults(loop, types));
}

std::string nameFields(const Columns &columns) {
  llvm::SetVector<StringRef> names;
  for (const ColumnAttr column : columns)
    names.insert(column.getField().getValue());
  return llvm::join(names, " ");
}

} // namespace mote::derivatives
