#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Plans.h"
#include "compiler/transforms/Numbering.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include <fmt/ranges.h>

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_CHECKUNIQUE
#include "compiler/transforms/Passes.h.inc"

namespace {

Value number(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIntOp::create(builder, value, 64);
}

/// The greatest of each of these two tells whether all iterations were the same. Both are above zero.
std::array<Value, 2> claimsBefore(Operation *store, ParallelLoop loop, const Numbering &numbering) {
  ImplicitLocOpBuilder builder(store->getLoc(), store);
  const Value position = numbering.numberOf(builder, loop.element(), "a `unique` store");
  return {builder.createOrFold<arith::AddIOp>(position, number(builder, 1)),
          builder.createOrFold<arith::SubIOp>(number(builder, INT64_MAX), position)};
}

void checkClaims(ImplicitLocOpBuilder &builder, std::array<Value, 2> claims, ParallelLoop loop,
                 const Numbering &numbering, StringRef field) {
  const Value last = arith::SubIOp::create(builder, claims[0], number(builder, 1)),
              first = arith::SubIOp::create(builder, number(builder, INT64_MAX), claims[1]);
  const Value isClaimed =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, claims[0], number(builder, 0));
  auto branch = scf::IfOp::create(
      builder, arith::AndIOp::create(builder, isClaimed,
                                     arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, first, last)));
  branch->setAttr(kColdAttribute, builder.getUnitAttr());
  builder.setInsertionPointToStart(branch.thenBlock());
  SmallVector<Value> indices = numbering.elementOf(builder, first);
  indices.append(numbering.elementOf(builder, last));
  const size_t rank = loop.element().size();
  const std::string holes = rank == 1 && !isa<ForCellsOp>(*loop)
                                ? "{}"
                                : fmt::format("[{}]", fmt::join(std::vector<std::string>(rank, "{}"), ", "));
  const char *noun = isa<ForCellsOp>(*loop) ? "cells" : isa<ForBoxOp>(*loop) ? "iterations" : "particles";
  CheckOp::create(builder, arith::ConstantIntOp::create(builder, 0, 1),
                  fmt::format("{0} {1} and {1} both have a `unique` store to one `{2}`", noun, holes,
                              escapeBraces(field.str())),
                  indices, Value());
}

using Site = std::pair<Block *, SmallVector<Value, 4>>;

void checkStores(ParallelLoop loop, ArrayRef<StoreOp> stores, Schema &schema) {
  llvm::MapVector<ColumnAttr, llvm::MapVector<Site, StoreOp>> sitesOfColumn;
  for (StoreOp store : stores)
    sitesOfColumn[columnOf(store)].try_emplace({store->getBlock(), store.getIndices()}, store);

  const Numbering numbering(loop, schema);
  // Columns that are always stored together, as a tensor's are, share their claims.
  SmallVector<std::pair<FlatSymbolRefAttr, SmallVector<Site>>> claimed;
  Operation *const following = loop->getNextNode();
  for (auto &[column, sites] : sitesOfColumn) {
    const FlatSymbolRefAttr owner = schema.ownerOf(column.getField());
    const std::pair group(owner, llvm::to_vector_of<Site>(llvm::make_first_range(sites)));
    if (llvm::is_contained(claimed, group))
      continue;
    const auto number = llvm::count(llvm::make_first_range(claimed), owner);
    claimed.push_back(group);
    const Type type = IntegerType::get(loop.getContext(), 64);
    const StringRef claims =
        schema.hiddenField(owner.getValue() + ".(claims " + Twine(number) + ")", owner, type, 2).getValue();
    for (StoreOp store : llvm::make_second_range(sites))
      for (const auto [entry, value] : llvm::enumerate(claimsBefore(store, loop, numbering))) {
        OpBuilder builder(store);
        AccumulateOp::create(builder, store.getLoc(), claims, entry, store.getIndices(), Combiner::Max, value,
                             Value());
      }

    ImplicitLocOpBuilder builder(sites.front().second.getLoc(), following);
    ParallelLoop scan = buildElementLoop(builder, owner, schema);
    scan->setAttr(kUnreportedAttribute, builder.getUnitAttr());
    addRemark(scan, "checks that no two `unique` stores to " + column.getField().getValue() + " have met");
    std::array<Value, 2> found;
    for (unsigned entry = 0; entry < found.size(); ++entry) {
      found[entry] = LoadOp::create(builder, type, claims, entry, scan.element(), true, Value());
      StoreOp::create(builder, claims, entry, scan.element(), buildZero(builder, builder.getLoc(), type),
                      true, Value());
    }
    checkClaims(builder, found, loop, numbering, column.getField().getValue());
  }
}

struct CheckUnique : impl::CheckUniqueBase<CheckUnique> {
  void runOnOperation() override {
    Schema schema(getOperation());
    for (ParallelLoop loop : collect<ParallelLoop>(getOperation())) {
      SmallVector<StoreOp> stores = collect<StoreOp>(loop);
      llvm::erase_if(stores, [](StoreOp store) { return !store->hasAttrOfType<UnitAttr>(kUniqueAttribute); });
      if (stores.empty())
        continue;
      if (findPlannedLoop(loop)) {
        loop.emitOpError("needs mote-check-unique to run before it is blocked or vectorized");
        return signalPassFailure();
      }
      checkStores(loop, stores, schema);
      for (const StoreOp store : stores)
        store->setAttr(kUniqueAttribute, BoolAttr::get(&getContext(), true));
    }
  }
};

} // namespace
} // namespace mote::transforms
