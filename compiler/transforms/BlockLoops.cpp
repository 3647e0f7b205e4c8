#include "compiler/analysis/Footprint.h"
#include "compiler/analysis/Slices.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"
#include "runtime/abi/Abi.h"

#include <fmt/format.h>

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_BLOCKLOOPS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// Biases this close are the same but for rounding.
constexpr double kBiasRounding = 1e-3;

/// What it takes, per particle, to sort a set into another order and back.
constexpr int64_t kSortingNanoseconds = 100;
/// And to keep it in one order as it moves.
constexpr int64_t kUpkeepNanoseconds = 4;
constexpr double kGuessedTrips = 30;

/// Loops whose anchors have one form bin by the same key, so that they do not undo each other's bins.
struct Family {
  FlatSymbolRefAttr set;
  llvm::hash_code form;
  SmallVector<double, 3> biases;
};

/// Fills the loop's key region with the family's version of this anchor.
void buildKey(ForParticlesOp loop, const LoopFootprint &plan, const Family &family) {
  const Location loc = loop.getLoc();
  OpBuilder builder(loop.getContext());
  const Value id = builder.createBlock(&loop.getKey(), {}, {loop.getBody()->getArgument(0).getType()}, {loc})
                       ->getArgument(0);
  IRMapping mapping;
  mapping.map(loop.getBody()->getArgument(0), id);
  const auto rebuild = [&](Value value) {
    const auto reload = [&](Value source) {
      const ColumnAttr column = plan.storedTo.lookup(source);
      if (column && !mapping.contains(source))
        mapping.map(source, LoadOp::create(builder, loc, source.getType(), column.getField().getValue(),
                                           column.getEntry(), id, true, Value()));
      return column != nullptr;
    };
    sliceOf(value, loop, reload);
    return cloneSlice(builder, value, loop, mapping);
  };

  SmallVector<Value> key;
  for (auto [axis, bias] : llvm::zip(plan.footprints.front().axes, family.biases)) {
    if (axis.position) {
      const auto constant = [&](double value) {
        return arith::ConstantOp::create(builder, loc, builder.getFloatAttr(axis.position.getType(), value));
      };
      Value scaled = builder.createOrFold<arith::MulFOp>(loc, rebuild(axis.position), constant(axis.scale));
      if (axis.unit)
        scaled = axis.dividesByUnit ? builder.createOrFold<arith::DivFOp>(loc, scaled, rebuild(axis.unit))
                                    : builder.createOrFold<arith::MulFOp>(loc, scaled, rebuild(axis.unit));
      const Value shifted = arith::AddFOp::create(builder, loc, scaled, constant(bias));
      key.push_back(
          ToIntOp::create(builder, loc, builder.getI32Type(), math::FloorOp::create(builder, loc, shifted)));
      continue;
    }
    Terms terms = axis.terms;
    for (Term &term : terms)
      term.value = rebuild(term.value);
    key.push_back(buildSum(builder, loc, terms, 0));
  }
  YieldOp::create(builder, loc, key);
}

/// Columns that are added to under one test, such as those of one material, are kept together if they fill
/// most of a tile. A particle then passes over only its own tiles.
void packTiles(const Footprint &footprint, bool adds, const Schema &schema,
               SmallVectorImpl<TileAttr> &tiles) {
  constexpr int64_t kLeastColumnsApart = 3;
  const ArrayRef<ColumnAttr> columns = (adds ? footprint.adds : footprint.reads).getArrayRef();
  llvm::DenseMap<ColumnAttr, Value> tests;
  for (const AnchoredAccess &access : footprint.accesses)
    if (auto branch = dyn_cast<scf::IfOp>(access.op->getParentOp());
        branch && adds && isa<AccumulateOp>(*access.op))
      tests.try_emplace(columnOf(access.op), branch.getCondition());
  llvm::MapVector<std::pair<Type, Value>, SmallVector<ColumnAttr>> groups;
  for (const ColumnAttr column : columns) {
    const Value test = tests.lookup(column);
    const bool isApart = llvm::count(llvm::make_second_range(tests), test) >= kLeastColumnsApart;
    groups[{schema.field(column.getField()).getElementType(), isApart ? test : Value()}].push_back(column);
  }
  for (const SmallVector<ColumnAttr> &all : llvm::make_second_range(groups))
    for (size_t first = 0; first < all.size(); first += abi::kNodeColumns)
      tiles.push_back(TileAttr::get(all.front().getContext(), adds,
                                    ArrayRef(all).drop_front(first).take_front(abi::kNodeColumns)));
}

WindowAttr planWindow(const Footprint &footprint, const Family &family, const Schema &schema) {
  SmallVector<int64_t> extent, shiftLow, shiftHigh;
  for (auto [axis, bias] : llvm::zip(footprint.axes, family.biases)) {
    extent.push_back(axis.high - axis.low + 1);
    shiftLow.push_back(axis.low + static_cast<int64_t>(std::floor(axis.bias - bias + kBiasRounding)));
    shiftHigh.push_back(axis.low + static_cast<int64_t>(std::ceil(axis.bias - bias - kBiasRounding)));
  }
  SmallVector<TileAttr> tiles;
  packTiles(footprint, /*adds=*/false, schema, tiles);
  packTiles(footprint, /*adds=*/true, schema, tiles);
  return WindowAttr::get(family.set.getContext(), extent, shiftLow, shiftHigh, tiles);
}

/// Where to locate the corner: outside the stencil's loops, but inside any branch around them all, so that
/// particles that touch no cell claim none.
Operation *findLocatePoint(const Footprint &footprint, ForParticlesOp loop) {
  Operation *point = footprint.accesses.front().op;
  for (const AnchoredAccess &access : footprint.accesses)
    while (!point->getBlock()->findAncestorOpInBlock(*access.op))
      point = point->getParentOp();
  const auto definesAnchor = [&](Operation *op) {
    return llvm::any_of(footprint.axes, [&](const AnchorAxis &axis) {
      return llvm::any_of(axis.terms, [&](const Term &term) { return isDefinedIn(term.value, op); });
    });
  };
  for (Operation *outer = point->getParentOp(); outer != loop && !definesAnchor(outer);
       outer = outer->getParentOp())
    if (!isa<scf::IfOp>(outer))
      point = outer;
  return point;
}

/// Replaces the accesses to one node of one tile, which lie in one block, with one op.
void rewriteNode(ArrayRef<const AnchoredAccess *> accesses, const Footprint &footprint, Value node,
                 unsigned tile) {
  const TileAttr layout = windowOf(node).getTiles()[tile];
  const auto positionOf = [&](FieldAccess access) {
    return static_cast<int32_t>(llvm::find(layout.getColumns(), columnOf(access)) -
                                layout.getColumns().begin());
  };
  const AnchoredAccess &site = layout.getAdds() ? *accesses.back() : *accesses.front();
  OpBuilder builder(site.op);
  const Location loc = site.op->getLoc();
  SmallVector<Value> offsets;
  for (auto [index, axis] : llvm::zip(site.index, footprint.axes))
    offsets.push_back(buildSum(builder, loc, index.offset, index.constant - axis.low));

  if (layout.getAdds()) {
    SmallVector<int32_t> columns;
    SmallVector<Value> values;
    for (const AnchoredAccess *access : accesses) {
      columns.push_back(positionOf(access->op));
      values.push_back(cast<AccumulateOp>(*access->op).getValue());
    }
    TileAddOp::create(builder, loc, tile, node, offsets, columns, values, Value());
  } else {
    const SmallVector<Type> types(layout.getColumns().size(), site.op->getResult(0).getType());
    auto load = TileLoadOp::create(builder, loc, types, tile, node, offsets, Value());
    for (const AnchoredAccess *access : accesses)
      access->op->getResult(0).replaceAllUsesWith(load.getResult(positionOf(access->op)));
  }
}

void rewriteAccesses(const Footprint &footprint, ForParticlesOp loop, unsigned window) {
  OpBuilder builder(findLocatePoint(footprint, loop));
  const Location loc = footprint.accesses.front().op->getLoc();
  SmallVector<Value> corner;
  for (const AnchorAxis &axis : footprint.axes)
    corner.push_back(buildSum(builder, loc, axis.terms, axis.low));
  const Value node = LocateOp::create(builder, loc, builder.getI32Type(), window, corner, Value());

  for (auto [number, tile] : llvm::enumerate(windowOf(node).getTiles())) {
    SmallVector<SmallVector<const AnchoredAccess *>> nodes;
    for (const AnchoredAccess &access : footprint.accesses) {
      FieldAccess op = access.op;
      if (isa<AccumulateOp>(*op) != tile.getAdds() || !llvm::is_contained(tile.getColumns(), columnOf(op)))
        continue;
      auto *same = llvm::find_if(nodes, [&](ArrayRef<const AnchoredAccess *> group) {
        FieldAccess other = group.front()->op;
        return other->getBlock() == op->getBlock() && llvm::equal(other.getIndices(), op.getIndices());
      });
      (same == nodes.end() ? nodes.emplace_back() : *same).push_back(&access);
    }
    for (const auto &group : nodes)
      rewriteNode(group, footprint, node, number);
  }
}

/// Roughly the nanoseconds per particle that tiles save: one for each entry read, and two for each added to.
int64_t savingOf(const LoopFootprint &plan) {
  int64_t saving = 0;
  for (const Footprint &footprint : plan.footprints) {
    int64_t nodes = 1;
    for (const AnchorAxis &axis : footprint.axes)
      nodes *= axis.high - axis.low + 1;
    saving += nodes * (std::ssize(footprint.reads) + 2 * std::ssize(footprint.adds));
  }
  return saving;
}

struct Candidate {
  llvm::hash_code form() const { return plan.footprints.front().form; }

  ForParticlesOp loop;
  LoopFootprint plan;
};

/// Whether all the loops with this form of anchor together save more than it costs to keep their order.
bool repaysUpkeep(const Candidate &candidate, ArrayRef<Candidate> rivals) {
  int64_t saving = 0;
  for (const Candidate &other : rivals)
    saving += other.form() == candidate.form() ? savingOf(other.plan) : 0;
  return saving >= kUpkeepNanoseconds;
}

/// Among one kernel's loops over one set, the first with the form of anchor whose tiles save most.
const Candidate &chooseOrder(ArrayRef<Candidate> rivals) {
  const auto savingWith = [&](const Candidate &chosen) {
    double saving = 0;
    for (const Candidate &other : rivals) {
      double runs = other.form() == chosen.form();
      for (Operation *outer = other.loop; (outer = outer->getParentOp());)
        runs *= isa<scf::ForOp, scf::WhileOp>(outer) ? kGuessedTrips : 1;
      saving += runs * double(savingOf(other.plan));
    }
    return repaysUpkeep(chosen, rivals) ? saving : 0;
  };
  return *std::ranges::max_element(rivals, {}, savingWith);
}

struct BlockLoops : impl::BlockLoopsBase<BlockLoops> {
  void runOnOperation() override {
    const Schema schema(getOperation());
    families.clear();
    llvm::MapVector<std::pair<Operation *, Attribute>, std::vector<Candidate>> byKernelAndSet;
    for (ForParticlesOp loop : collect<ForParticlesOp>(getOperation())) {
      if (loop.getWindows() || ParallelLoop(loop).lanes() > 1)
        continue;
      LoopFootprint plan = analyseFootprint(loop, schema);
      for (Refusal refusal : plan.refusals)
        addRemark(loop, fmt::format("no block-local storage for {} at {}: {}",
                                    refusal.op.getFieldAttr().getValue().str(), lineOf(refusal.op),
                                    refusal.reason));
      if (plan.footprints.empty())
        continue;
      if (collect<NearOp>(loop).empty())
        byKernelAndSet[{loop->getParentOfType<FunctionOpInterface>(), loop.getSetAttr()}].push_back(
            {loop, std::move(plan)});
      else
        addRemark(loop, "no block-local storage: the loop runs in the order of its neighbour search");
    }
    for (const std::vector<Candidate> &rivals : llvm::make_second_range(byKernelAndSet))
      applyWherePaying(rivals, schema);
  }

  void applyWherePaying(ArrayRef<Candidate> rivals, const Schema &schema) {
    const Candidate &chosen = chooseOrder(rivals);
    for (const Candidate &candidate : rivals) {
      if (!repaysUpkeep(chosen, rivals)) {
        addRemark(candidate.loop,
                  "no block-local storage: it would save less than it costs to keep the particles sorted");
        continue;
      }
      if (candidate.form() != chosen.form() && savingOf(candidate.plan) < kSortingNanoseconds) {
        addRemark(candidate.loop, "no block-local storage: it would save less than it costs to sort the "
                                  "particles, which stay in the order of the loop at " +
                                      lineOf(chosen.loop));
        continue;
      }
      if (candidate.form() != chosen.form())
        addRemark(candidate.loop,
                  "sorts the particles each time that it follows the loop at " + lineOf(chosen.loop));
      apply(candidate.loop, candidate.plan, schema);
    }
  }

  unsigned familyOf(ForParticlesOp loop, const Footprint &footprint) {
    const auto *match = llvm::find_if(families, [&](const Family &family) {
      return family.set == loop.getSetAttr() && family.form == footprint.form;
    });
    if (match != families.end())
      return match - families.begin();
    families.push_back(
        {loop.getSetAttr(), footprint.form,
         llvm::map_to_vector(footprint.axes, [](const AnchorAxis &axis) { return axis.bias; })});
    return families.size() - 1;
  }

  void apply(ForParticlesOp loop, const LoopFootprint &plan, const Schema &schema) {
    const unsigned number = familyOf(loop, plan.footprints.front());
    buildKey(loop, plan, families[number]);
    SmallVector<Attribute> windows;
    for (const Footprint &footprint : plan.footprints) {
      const auto rank = static_cast<int>(footprint.axes.size());
      windows.push_back(planWindow(footprint, families[number], schema));
      addRemark(loop, fmt::format("block-local storage: blocks of {}^{} cells, {}", abi::binSide(rank), rank,
                                  describe(footprint)));
    }
    loop.setFamily(number);
    loop.setWindowsAttr(ArrayAttr::get(&getContext(), windows));
    // One footprint's offsets may be another's loads, so the old ops go last.
    for (auto [window, footprint] : llvm::enumerate(plan.footprints))
      rewriteAccesses(footprint, loop, window);
    for (const Footprint &footprint : plan.footprints)
      for (const AnchoredAccess &access : footprint.accesses)
        if (access.op->use_empty())
          access.op->erase();
  }

  SmallVector<Family> families;
};

} // namespace
} // namespace mote::transforms
