#include "compiler/transforms/derivatives/Keeping.h"

#include "compiler/transforms/derivatives/AdjointLoop.h"
#include "compiler/transforms/derivatives/Rules.h"

using namespace mlir;

namespace mote::derivatives {

bool belongsToWayBack(ColumnAttr column) {
  const StringRef name = column.getField().getValue();
  return name.ends_with(abi::kRunningGradSuffix) || name.ends_with(kOutsideRuleSuffix);
}

namespace {

Columns readsBetween(Operation *first, Operation *end, const Schema &schema) {
  Columns reads;
  for (Operation *op = first; op != end; op = op->getNextNode()) {
    const Effects effects = isa<CopyOp>(op) ? Effects() : effectsOf(op, schema);
    Columns own;
    for (const ColumnAttr column : effects.accesses())
      if (effects.reads(column) && !belongsToWayBack(column))
        own.insert(column);
    reads.set_union(own);
    if (op->hasAttr(kAdjointAttribute))
      addRemark(cast<ParallelLoop>(op),
                "is the way back through this loop" +
                    (own.empty() ? "" : ", and recomputes it from " + nameFields(own)));
  }
  return reads;
}

/// Follows, from the start, the columns whose present values some adjoint will read.
class Needs {
public:
  Needs(Sites &sites, const Schema &schema) : sites(sites) {
    for (auto &[push, site] : sites.statements)
      reads[push] = {readsBetween(site.pop, site.end, schema), readsBetween(site.begin, site.pop, schema)};
  }

  void follow(Block &block, Columns &needed) {
    for (Operation &op : block) {
      if (const auto *site = sites.statements.find(&op); site != sites.statements.end()) {
        needed.set_union(reads[&op].first);
        for (const ColumnAttr column : site->second.writes)
          if (needed.remove(column))
            kept[&op].insert(column);
        needed.set_union(reads[&op].second);
      } else if (sites.stores.contains(&op) && needed.contains(columnOf(cast<FieldAccess>(op)))) {
        kept[&op].insert(columnOf(cast<FieldAccess>(op)));
      } else if (isControlFlow(&op)) {
        followInside(&op, needed);
      }
    }
  }

  llvm::DenseMap<Operation *, Columns> kept;

private:
  void followInside(Operation *op, Columns &needed) {
    for (size_t before = SIZE_MAX; std::exchange(before, needed.size()) != needed.size();) {
      const Columns first = needed;
      for (Region &region : op->getRegions())
        for (Block &block : region) {
          Columns inside = first;
          follow(block, inside);
          needed.set_union(inside);
        }
      if (isa<scf::IfOp>(op))
        return;
    }
  }

  Sites &sites;
  /// Of the state before and after each site.
  llvm::DenseMap<Operation *, std::pair<Columns, Columns>> reads;
};

} // namespace

void chooseWhatToKeep(ArrayRef<Segment> segments, Sites &sites, Context &context) {
  Needs needs(sites, context.schema);
  std::vector<Columns> atStart(segments.size());
  for (bool hasGrown = true; std::exchange(hasGrown, false);)
    for (const auto [segment, first] : llvm::zip(segments, atStart)) {
      Columns needed = first;
      needs.follow(*segment.block, needed);
      for (const size_t next : segment.successors)
        hasGrown |= atStart[next].set_union(needed);
    }

  for (auto &[op, undo] : sites.stores)
    if (!needs.kept.contains(op))
      undo.erase();
  for (auto &[op, site] : sites.statements) {
    const Columns &columns = needs.kept[op];
    SmallVector<Attribute> kept(site.owners.getArrayRef());
    llvm::append_range(kept, columns);
    site.begin.erase();
    site.end.erase();
    if (kept.empty()) {
      site.push.erase();
      site.pop.erase();
      continue;
    }
    site.push.setKeptAttr(ArrayAttr::get(op->getContext(), kept));
    site.pop.setKeptAttr(site.push.getKeptAttr());
    if (auto loop = dyn_cast<ParallelLoop>(op->getNextNode()); loop && !columns.empty())
      addRemark(loop, "keeps the old " + nameFields(columns) + " for the way back");
  }
}

void tapeValues(Operation *wayOut, Operation *wayBack, Context &context) {
  const auto takePairs = [](Operation *root) {
    llvm::MapVector<Attribute, Block *> blocks;
    root->walk([&](Operation *op) {
      if (const Attribute number = op->removeAttr(kPairAttribute))
        blocks[number] = op->getBlock();
    });
    return blocks;
  };
  const auto undoing = takePairs(wayBack);
  for (const auto [number, block] : takePairs(wayOut)) {
    Block *back = undoing.lookup(number);
    if (!back)
      continue;
    const auto isOnWayBack = [&](OpOperand &use) { return wayBack->isAncestor(use.getOwner()); };
    Values values(block->getArguments());
    for (Operation &op : *block)
      llvm::append_range(values, op.getResults());
    Code code(context, &back->front());
    llvm::erase_if(values, [&](Value value) {
      if (llvm::none_of(value.getUses(), isOnWayBack))
        return true;
      if (matchPattern(value, m_Constant()))
        value.replaceUsesWithIf(code.clone(*value.getDefiningOp())->getResult(0), isOnWayBack);
      return matchPattern(value, m_Constant());
    });
    if (values.empty())
      continue;
    auto pop = PopOp::create(code, ValueRange(values).getTypes(), code.getArrayAttr({}));
    for (auto [value, popped] : llvm::zip(values, pop.getValues()))
      value.replaceUsesWithIf(popped, isOnWayBack);
    code.setInsertionPoint(block->getTerminator());
    PushOp::create(code, code.getArrayAttr({}), values);
  }
}

} // namespace mote::derivatives
