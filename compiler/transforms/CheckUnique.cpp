#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Plans.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include <fmt/ranges.h>

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_CHECKUNIQUE
#include "compiler/transforms/Passes.h.inc"

namespace {

constexpr int kNumberBits = 62;

/// Gives each iteration of a loop a number from 0 up to 2^62, in row-major order, and its element back from
/// that.
class Numbering {
public:
  Numbering(ParallelLoop loop, const Schema &schema) : loop(loop), builder(loop.getLoc(), loop) {
    auto cells = dyn_cast<ForCellsOp>(*loop);
    GridOp grid = cells ? schema.grid(cells.getGridAttr()) : nullptr;
    // A sparse grid may have more cells than there are numbers, and then gets those of a cube around cell 0.
    isCube = grid && grid.isSparse() && grid.getRank() > 1 &&
             (grid.getExtent() || grid.getShape().empty() ||
              llvm::product_of(grid.getShape(), 1.0) > std::ldexp(1, kNumberBits));
    const int64_t side = int64_t{1} << kNumberBits / loop.element().size();
    for (size_t axis = 0; axis < loop.element().size(); ++axis) {
      if (auto box = dyn_cast<ForBoxOp>(*loop)) {
        const Value low = widen(box.getLow()[axis]);
        axes.emplace_back(
            low, make<arith::MaxSIOp>(make<arith::SubIOp>(widen(box.getHigh()[axis]), low), number(1)));
      } else if (grid && !isCube && !grid.getShape().empty()) {
        axes.push_back(buildAxis(builder, loop.getLoc(), grid, axis));
      } else {
        axes.emplace_back(number(-side / 2), number(side));
      }
    }
  }

  /// The greatest of each of these two tells whether all numbers were the same. Both are above zero.
  std::array<Value, 2> claimsBefore(Operation *store) {
    builder.setInsertionPoint(store);
    builder.setLoc(store->getLoc());
    Value position = number(0);
    for (const auto [index, axis] : llvm::zip(loop.element(), axes)) {
      const Value along = make<arith::SubIOp>(widen(index), axis.first);
      if (isCube && loop.element().size() > 2)
        CheckOp::create(builder, make<arith::CmpIOp>(arith::CmpIPredicate::ult, along, axis.second),
                        fmt::format("a loop with a `unique` store can only visit cells within 2^{} of cell 0",
                                    kNumberBits / axes.size() - 1),
                        ValueRange(), Value());
      position = make<arith::AddIOp>(make<arith::MulIOp>(position, axis.second), along);
    }
    return {make<arith::AddIOp>(position, number(1)), make<arith::SubIOp>(number(INT64_MAX), position)};
  }

  /// Builds, where `at` is, the check of an element's two claims.
  void check(const ImplicitLocOpBuilder &at, std::array<Value, 2> claims, StringRef field) {
    builder.restoreInsertionPoint(at.saveInsertionPoint());
    builder.setLoc(at.getLoc());
    const Value last = make<arith::SubIOp>(claims[0], number(1)),
                first = make<arith::SubIOp>(number(INT64_MAX), claims[1]);
    const Value meet =
        make<arith::AndIOp>(make<arith::CmpIOp>(arith::CmpIPredicate::ne, claims[0], number(0)),
                            make<arith::CmpIOp>(arith::CmpIPredicate::ne, first, last));
    auto branch = scf::IfOp::create(builder, meet);
    branch->setAttr(kColdAttribute, builder.getUnitAttr());
    builder.setInsertionPointToStart(branch.thenBlock());
    SmallVector<Value> indices = elementOf(first);
    indices.append(elementOf(last));
    const std::string holes =
        axes.size() == 1 && !isa<ForCellsOp>(*loop)
            ? "{}"
            : fmt::format("[{}]", fmt::join(std::vector<std::string>(axes.size(), "{}"), ", "));
    const char *noun = isa<ForCellsOp>(*loop) ? "cells" : isa<ForBoxOp>(*loop) ? "iterations" : "particles";
    CheckOp::create(builder, arith::ConstantIntOp::create(builder, 0, 1),
                    fmt::format("{0} {1} and {1} both have a `unique` store to one `{2}`", noun, holes,
                                escapeBraces(field.str())),
                    indices, Value());
  }

private:
  template <class Op>
  Value make(auto... operands) {
    return builder.createOrFold<Op>(operands...);
  }
  Value number(int64_t value) { return arith::ConstantIntOp::create(builder, value, 64); }
  Value widen(Value index) {
    return index.getType().isInteger(64) ? index : make<arith::ExtSIOp>(builder.getI64Type(), index);
  }

  SmallVector<Value> elementOf(Value position) {
    SmallVector<Value> element(axes.size());
    for (size_t axis = axes.size(); axis-- > 0;) {
      const auto [low, size] = axes[axis];
      element[axis] = make<arith::AddIOp>(low, axis > 0 ? make<arith::RemUIOp>(position, size) : position);
      position = make<arith::DivUIOp>(position, size);
    }
    return element;
  }

  ParallelLoop loop;
  ImplicitLocOpBuilder builder;
  /// The first index and the size.
  SmallVector<std::pair<Value, Value>> axes;
  bool isCube = false;
};

using Site = std::pair<Block *, SmallVector<Value, 4>>;

void checkStores(ParallelLoop loop, ArrayRef<StoreOp> stores, Schema &schema) {
  llvm::MapVector<ColumnAttr, llvm::MapVector<Site, StoreOp>> sitesOfColumn;
  for (StoreOp store : stores)
    sitesOfColumn[columnOf(store)].try_emplace({store->getBlock(), store.getIndices()}, store);

  Numbering numbering(loop, schema);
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
      for (const auto [entry, value] : llvm::enumerate(numbering.claimsBefore(store))) {
        OpBuilder builder(store);
        AccumulateOp::create(builder, store.getLoc(), claims, entry, store.getIndices(), Combiner::Max, value,
                             Value());
      }

    ImplicitLocOpBuilder builder(sites.front().second.getLoc(), following);
    ParallelLoop scan = buildElementLoop(builder, owner, schema.grid(owner));
    scan->setAttr(kUnreportedAttribute, builder.getUnitAttr());
    addRemark(scan, "checks that no two `unique` stores to " + column.getField().getValue() + " have met");
    std::array<Value, 2> found;
    for (unsigned entry = 0; entry < found.size(); ++entry) {
      found[entry] = LoadOp::create(builder, type, claims, entry, scan.element(), true, Value());
      StoreOp::create(builder, claims, entry, scan.element(), buildZero(builder, builder.getLoc(), type),
                      true, Value());
    }
    numbering.check(builder, found, column.getField().getValue());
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
