#include "compiler/transforms/derivatives/Segments.h"

#include "compiler/analysis/Indices.h"

using namespace mlir;

namespace mote::derivatives {
namespace {

/// On a loop that is cut, and on the branches and loops around one.
constexpr StringLiteral kCutAttribute = "mote.cut";
constexpr double kMostUncutTrips = 64;

/// Infinite if that is not known.
double tripsOf(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  const std::optional<Trips> trips = loop ? constantTrips(loop) : std::nullopt;
  return trips ? double(trips->count) : INFINITY;
}

double mostTripsIn(Operation *op) {
  double inside = 1;
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      inside = std::max(inside, mostTripsIn(&inner));
  return isa<ParallelLoop>(op) ? INFINITY : isa<scf::ForOp, scf::WhileOp>(op) ? inside * tripsOf(op) : inside;
}

double countSteps(Block &block) {
  double steps = 1;
  for (Operation &op : block)
    if (op.hasAttr(kCutAttribute))
      steps += 1 + (isa<scf::ForOp>(op) ? tripsOf(&op) * countSteps(bodyOf(&op)) : INFINITY);
  return steps;
}

class Cutter {
public:
  Cutter(Code &outer, Value number)
      : outer(outer), number(number), code(outer.context, outer.getBlock()->getParentOp()) {}

  Segmentation run(Block &source) && {
    const double steps = countSteps(source);
    result.steps = steps < 0x1p60 ? int64_t(steps) : 0;
    enter(add());
    place(source);
    result.results = slotsFor(source.getTerminator()->getOperandTypes());
    store(result.results, source.getTerminator()->getOperands());
    source.getTerminator()->setOperands({});
    code.store(nextSegment(code.context), {}, code.i32(std::ssize(result.segments)));
    for (const Segment &segment : result.segments)
      handOver(*segment.block);
    return std::move(result);
  }

private:
  size_t add() {
    const Value isNext = outer.compare(IntTest::eq, number, outer.i32(std::ssize(result.segments)));
    result.segments.push_back({outer.ifThen(isNext, [] {}).thenBlock()});
    return result.segments.size() - 1;
  }

  void enter(size_t segment) {
    current = segment;
    code.setInsertionPoint(result.segments[segment].block->getTerminator());
  }

  /// Ends the segment at hand. Without a condition it goes on to `first`.
  void leave(size_t first, Value condition = nullptr, size_t second = 0) {
    result.segments[current].successors = {first, condition ? second : first};
    const Value next = code.i32(int64_t(first));
    code.store(nextSegment(code.context), {},
               condition ? code.select(condition, next, code.i32(int64_t(second))) : next);
  }

  SmallVector<ColumnAttr> slotsFor(TypeRange types) {
    return llvm::map_to_vector(types, [&](Type type) {
      return code.context.hiddenColumn(nullptr, "handed over " + Twine(slotCount++), type);
    });
  }

  void store(ArrayRef<ColumnAttr> slots, ValueRange values) {
    for (const auto [slot, value] : llvm::zip(slots, values))
      code.store(slot, {}, value);
  }

  void load(ArrayRef<ColumnAttr> slots, ValueRange replaced) {
    for (auto [slot, value] : llvm::zip(slots, replaced))
      value.replaceAllUsesWith(code.load(slot));
  }

  void place(Block &source) {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(source.without_terminator()))) {
      code.setLoc(op->getLoc());
      if (!op->hasAttr(kCutAttribute))
        op->moveBefore(&*code.getInsertionPoint());
      else if (auto branch = dyn_cast<scf::IfOp>(op))
        placeBranch(branch);
      else if (auto loop = dyn_cast<scf::WhileOp>(op))
        placeLoop(loop);
      else
        placeCounted(cast<scf::ForOp>(op));
    }
  }

  void placeCounted(scf::ForOp counted) {
    counted->moveBefore(&*code.getInsertionPoint());
    scf::WhileOp loop = rotate(convertToWhile(counted));
    placeLoop(loop);
  }

  void placeBranch(scf::IfOp branch) {
    const std::array sides{add(), add()};
    const size_t join = add();
    const SmallVector<ColumnAttr> slots = slotsFor(branch.getResultTypes());
    leave(sides[0], branch.getCondition(), sides[1]);
    for (auto [segment, region] : llvm::zip(sides, branch->getRegions())) {
      enter(segment);
      for (Block &block : region) {
        place(block);
        store(slots, block.getTerminator()->getOperands());
      }
      leave(join);
    }
    enter(join);
    load(slots, branch.getResults());
    branch.erase();
  }

  void placeLoop(scf::WhileOp loop) {
    const size_t body = add(), exit = add();
    const SmallVector<ColumnAttr> slots = slotsFor(loop.getResultTypes());
    const auto goOn = [&](ValueRange carried) {
      store(slots, carried);
      leave(body, carried.front(), exit);
    };
    goOn(loop.getInits());
    enter(body);
    load(slots, loop.getAfterArguments());
    place(*loop.getAfterBody());
    goOn(loop.getYieldOp().getResults());
    enter(exit);
    load(slots, loop.getResults());
    loop.erase();
  }

  /// Takes the values that other segments use through globals.
  void handOver(Block &segment) {
    SmallVector<std::pair<ColumnAttr, Value>> pending;
    Block *const holder = segment.getParentOp()->getBlock();
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(segment)))
      for (Value value : op->getResults()) {
        ColumnAttr slot;
        llvm::DenseMap<Operation *, Value> arrived;
        for (OpOperand &use : llvm::make_early_inc_range(value.getUses())) {
          auto user = cast<scf::IfOp>(holder->findAncestorOpInBlock(*use.getOwner()));
          if (user.thenBlock() == &segment)
            continue;
          if (!slot && !matchPattern(value, m_Constant())) {
            slot = pending.emplace_back(slotsFor(value.getType()).front(), value).first;
          }
          code.setInsertionPointToStart(user.thenBlock());
          Value &copy = arrived[user];
          if (!copy)
            copy = slot ? code.load(slot) : code.clone(*op)->getResult(0);
          use.set(copy);
        }
      }
    code.setInsertionPoint(segment.getTerminator());
    for (const auto [slot, value] : pending)
      code.store(slot, {}, value);
  }

  Code &outer;
  Value number;
  Code code;
  Segmentation result;
  size_t current = 0, slotCount = 0;
};

} // namespace

ColumnAttr nextSegment(Context &context) {
  return context.hiddenColumn(nullptr, "next segment", context.types.getI32Type());
}

void markTimeLoops(Block &block, const Activity &activity) {
  for (Operation &op : block) {
    if (!isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op) || !activity.involves(&op))
      continue;
    bool isCut = !isa<scf::IfOp>(op) && mostTripsIn(&op) > kMostUncutTrips;
    for (Region &region : op.getRegions())
      for (Block &inner : region) {
        markTimeLoops(inner, activity);
        isCut |= llvm::any_of(inner, [](Operation &each) { return each.hasAttr(kCutAttribute); });
      }
    if (isCut)
      op.setAttr(kCutAttribute, UnitAttr::get(op.getContext()));
  }
}

Segmentation cutIntoSegments(Block &source, Code &code, Value number) {
  return Cutter(code, number).run(source);
}

} // namespace mote::derivatives
