#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Indices.h"
#include "compiler/analysis/Uniformity.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_PACKGATHERS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// Loading and transposing a record costs about one and a half gathers for each four entries.
constexpr size_t kLeastEntries = 3, kMostEntries = 16;
/// Packing an entry costs about as much as two reads of it save.
constexpr double kLeastReadsPerEntry = 2.5;
constexpr double kUnknownTrips = 10;

/// How many elements a set starts with, or a dense grid always has. Otherwise 0.
double sizeOf(FlatSymbolRefAttr owner, const Schema &schema) {
  GridOp grid = schema.grid(owner);
  if (!grid)
    return double(schema.set(owner).getCount());
  return grid.isSparse() || grid.getExtent() ? 0 : double(llvm::product_of(grid.getShape()));
}

/// A guess at the loop's iterations for each element of `owner`, or 0.
double iterationsPerElement(ParallelLoop loop, FlatSymbolRefAttr owner, const Schema &schema) {
  double iterations = 1;
  if (auto particles = dyn_cast<ForParticlesOp>(*loop)) {
    // Sorting would tear the records apart, since it moves a column at a time.
    if (schema.set(owner) && (particles.getWindows() || particles->hasAttr(kOrderAttribute)))
      return 0;
    if (particles.getSetAttr() == owner)
      return 1;
    iterations = sizeOf(particles.getSetAttr(), schema);
  } else if (auto cells = dyn_cast<ForCellsOp>(*loop)) {
    iterations = cells.getTouchedOnly() ? 0 : sizeOf(cells.getGridAttr(), schema);
  } else {
    auto box = cast<ForBoxOp>(*loop);
    for (auto [low, high] : llvm::zip(box.getLow(), box.getHigh())) {
      const std::optional<int64_t> first = getConstantIntValue(low), end = getConstantIntValue(high);
      iterations *= first && end ? std::max(double(*end) - double(*first), 0.0) : 0;
    }
  }
  const double size = sizeOf(owner, schema);
  return size > 0 ? iterations / size : 0;
}

double tripsPerIteration(Operation *op) {
  double trips = 1;
  for (op = op->getParentOp(); !isa<ParallelLoop>(op); op = op->getParentOp())
    if (auto counted = dyn_cast<scf::ForOp>(op); counted && constantTrips(counted))
      trips *= double(constantTrips(counted).value_or(Trips()).count);
    else if (isa<scf::ForOp, scf::WhileOp, NearOp>(op))
      trips *= kUnknownTrips;
  return trips;
}

/// The loads of one owner and type, by their block and indices.
using Groups = llvm::MapVector<std::pair<Block *, SmallVector<Value, 4>>, SmallVector<LoadOp>>;

llvm::MapVector<std::pair<Attribute, Type>, Groups> findGathers(ParallelLoop loop, const Schema &schema) {
  const Uniformity uniformity(loop, schema);
  const bool searches = !collect<NearOp>(loop).empty();
  llvm::MapVector<std::pair<Attribute, Type>, Groups> gathers;
  loop.body().walk([&](LoadOp load) {
    const ValueRange indices = load.getIndices();
    if (indices.empty() || load.getOwn() || load.getType().isInteger(1) || isThroughElement(load, schema))
      return;
    const FlatSymbolRefAttr owner = schema.ownerOf(load.getFieldAttr());
    // A search sorts sets.
    if (schema.set(owner) && searches)
      return;
    if (uniformity.of(indices.back()) == Spread::Varying ||
        llvm::any_of(indices.drop_back(), [&](Value index) { return uniformity.varies(index); }))
      gathers[{owner, load.getType()}][{load->getBlock(), indices}].push_back(load);
  });
  return gathers;
}

void fillBefore(ParallelLoop user, FlatSymbolRefAttr records, const Columns &columns, const Schema &schema) {
  ImplicitLocOpBuilder builder(user.getLoc(), user);
  const FlatSymbolRefAttr owner = schema.ownerOf(records);
  ParallelLoop loop = buildElementLoop(builder, owner, schema);
  for (const auto [entry, column] : llvm::enumerate(columns)) {
    const Value value =
        LoadOp::create(builder, schema.field(records).getElementType(), column.getField().getValue(),
                       column.getEntry(), loop.element(), /*own=*/true, Value());
    StoreOp::create(builder, records.getValue(), entry, loop.element(), value, /*own=*/true, Value());
  }
  loop->setAttr(kUnreportedAttribute, builder.getUnitAttr());
  addRemark(loop, "packs what the next loop gathers from " + owner.getValue());
}

void pack(ParallelLoop loop, FlatSymbolRefAttr owner, Type type, Groups &groups, Schema &schema) {
  groups.remove_if([](const auto &group) { return group.second.size() < kLeastEntries; });
  Columns columns;
  double reads = 0;
  for (const auto &[place, loads] : groups)
    for (LoadOp load : loads) {
      columns.insert(columnOf(load));
      reads += isCold(load->getParentOp()) ? 0 : tripsPerIteration(load);
    }
  if (columns.size() < kLeastEntries || columns.size() > kMostEntries ||
      reads * iterationsPerElement(loop, owner, schema) < kLeastReadsPerEntry * double(columns.size()))
    return;

  const auto width = int64_t(llvm::alignTo(columns.size(), 4));
  std::string name;
  llvm::raw_string_ostream(name) << owner.getValue() << ".(records of " << width << ' ' << type << ')';
  const FlatSymbolRefAttr records = schema.hiddenField(name, owner, type, width);
  schema.field(records)->setAttr(kRecordsAttribute, UnitAttr::get(loop.getContext()));
  fillBefore(loop, records, columns, schema);
  for (const auto &[place, loads] : groups)
    for (LoadOp load : loads) {
      load.setEntry(llvm::find(columns, columnOf(load)) - columns.begin());
      load.setFieldAttr(records);
    }
  addRemark(loop, "reads " + Twine(columns.size()) + " entries of " + owner.getValue() +
                      " from packed records, instead of gathering each");
}

struct PackGathers : impl::PackGathersBase<PackGathers> {
  void runOnOperation() override {
    Schema schema(getOperation());
    for (ParallelLoop loop : collect<ParallelLoop>(getOperation()))
      if (loop.lanes() == 1)
        for (auto &[subject, groups] : findGathers(loop, schema))
          pack(loop, cast<FlatSymbolRefAttr>(subject.first), subject.second, groups, schema);
  }
};

} // namespace
} // namespace mote::transforms
