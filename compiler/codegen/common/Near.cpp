// A neighbour loop tests the candidates that the runtime lists, one for each lane at a time.
#include "compiler/analysis/Effects.h"
#include "compiler/codegen/common/Lowerings.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace mote::codegen {

static constexpr double kInfinity = std::numeric_limits<double>::infinity();

static ColumnAttr positionColumn(NearOp op, unsigned axis) {
  return ColumnAttr::get(op.getContext(), op.getFieldAttr(), axis);
}

static abi::Search describe(HostFunction &f, NearOp op, int loop) {
  constexpr int64_t kRecordAlignment = 16;
  const ColumnPlace position = f.memory.placeOf(op.getFieldAttr(), 0);
  const auto rank = static_cast<int>(op.getAt().size());
  abi::Search search{traceOf(op.getLoc()),
                     position.owner.number,
                     position.column,
                     rank,
                     {},
                     0,
                     loop,
                     static_cast<int>(lanesOf(op.getMask()))};
  for (const auto [axis, length] : llvm::enumerate(op.getPeriod()))
    search.periodicAxes |= matchPattern(length, m_AnyZeroFloat()) ? 0 : 1 << axis;
  const auto isSame = [](Value a, Value b) { return getAsOpFoldResult(a) == getAsOpFoldResult(b); };
  if (auto outer = op->getParentOfType<ParallelLoop>())
    for (NearOp other : collect<NearOp>(outer))
      if (other.getFieldAttr() == op.getFieldAttr() &&
          !llvm::all_of_zip(other.getPeriod(), op.getPeriod(), isSame))
        search.periodicAxes = -1;
  if (op.getExtent()) {
    search.extentColumn = f.memory.placeOf(op.getExtentAttr()).column;
    search.extentScale = op.getExtentScale().convertToDouble();
  }
  const auto pack = [&](ColumnAttr column) {
    if (!f.program.searches[op].offsets.try_emplace(column, search.recordBytes).second)
      return;
    search.recordBytes += f.memory.placeOf(column).bytes;
    search.columns.push_back(f.memory.placeOf(column).column);
  };
  for (int axis = 0; axis < rank; ++axis)
    pack(positionColumn(op, axis));
  // Columns of one size are read together.
  for (const bool likePosition : {true, false})
    op.walk([&](LoadOp load) {
      if (searchThatFinds(load, f.schema) == op &&
          (f.memory.placeOf(columnOf(load)).bytes == position.bytes) == likePosition)
        pack(columnOf(load));
    });
  const auto needsId = [&](Operation *user) {
    auto load = dyn_cast<LoadOp>(user);
    return !load || searchThatFinds(load, f.schema) != op;
  };
  if (llvm::any_of(op.getNeighbour().getUsers(), needsId)) {
    f.program.searches[op].idOffset = search.recordBytes;
    search.recordBytes += f.memory.idPlace(position.owner).bytes;
    search.columns.push_back(0);
  }
  search.recordBytes = roundUp(search.recordBytes, kRecordAlignment);
  return search;
}

void prepareSearch(HostFunction &f, NearOp op, int loop) {
  const auto rank = static_cast<int>(op.getAt().size());
  const auto number = static_cast<int>(f.memory.description.searches.size());
  f.program.searches[op].number = number;
  f.memory.description.searches.push_back(describe(f, op, loop));

  const Value lengths = f.allocate(int64_t{8} * rank);
  for (int axis = 0; axis < rank; ++axis) {
    Value length = op.getPeriod().empty() ? f.zero(f.getF64Type()) : op.getPeriod()[axis];
    // A constant may still lie inside the loop.
    if (matchPattern(length, m_Constant()))
      length = f.clone(*length.getDefiningOp())->getResult(0);
    f.store(length.getType().isF64() ? length : arith::ExtFOp::create(f, f.getF64Type(), length),
            f.at(lengths, int64_t{8} * axis));
  }
  f.callService(MOTE_SERVICE(prepareSearch), {f.i32(number), lengths});
}

Value checkQuery(Function &f, NearOp op) {
  const Value radius = op.getRadius(), infinity = f.real(getElementTypeOrSelf(radius), kInfinity);
  Value finite;
  for (const Value coordinate : op.getAt())
    finite = f.both(finite, f.compare(FloatTest::OLT, math::AbsFOp::create(f, coordinate), infinity));
  failUnless(f, op, finite,
             fmt::format("cannot search around [{}], which is not finite",
                         fmt::join(std::vector<std::string>(op.getAt().size(), "{}"), ", ")),
             op.getAt());
  Value sound = f.both(f.compare(FloatTest::OGE, radius, f.zero(radius.getType())),
                       f.compare(FloatTest::OLT, radius, infinity));
  failUnless(f, op, sound, "the search radius {} is negative or not finite", radius);
  for (const Value length : op.getPeriod()) {
    const Value fits =
        f.binary<arith::OrIOp>(f.compare(FloatTest::OEQ, length, f.zero(length.getType())),
                               f.compare(FloatTest::OLE, f.binary<arith::AddFOp>(radius, radius), length));
    failUnless(f, op, fits, "the search radius {} is over half the period {}", {radius, length});
    sound = f.both(sound, fits);
  }
  return f.both(op.getMask(), f.both(finite, sound));
}

/// The least square whose root is not below `radius`, so that comparing squares is exactly `norm(d) <
/// radius`.
static Value squareLimit(Function &f, Value radius) {
  constexpr int kUlps = 2;
  const Type type = radius.getType();
  const Type bitsType =
      withLanes(f.getIntegerType(getElementTypeOrSelf(type).getIntOrFloatBitWidth()), lanesOf(type));
  Value bits = f.createOrFold<arith::BitcastOp>(bitsType, f.binary<arith::MulFOp>(radius, radius));
  bits = f.binary<arith::MaxSIOp>(f.subtract(bits, kUlps), 0);
  for (int step = 0; step <= kUlps; ++step) {
    const Value root = f.createOrFold<math::SqrtOp>(f.createOrFold<arith::BitcastOp>(type, bits));
    bits = f.select(f.compare(FloatTest::OLT, root, radius), f.add(bits, 1), bits);
  }
  return f.createOrFold<arith::BitcastOp>(type, bits);
}

static Value findCandidates(HostFunction &f, NearOp op, Value searching) {
  Values rows = op.getAt();
  rows.push_back(op.getRadius());
  if (op.getReach())
    rows.push_back(op.getReach());
  const Value found = f.allocate(sizeof(abi::Candidates));
  f.callService(MOTE_SERVICE(findCandidates),
                {f.i32(f.program.searches[op].number), f.batchOfSearch(op), f.toBits(searching),
                 f.packRows(rows, lanesOf(searching)), found});
  return found;
}

/// A power of two that keeps the squares of lengths near `radius` in range. It is 1 for any usual radius.
static Value scaleFor(Function &f, Value radius) {
  const auto power = [&](int ofSingle) {
    const Type type = getElementTypeOrSelf(radius);
    return f.real(type, std::ldexp(1.0, type.isF32() ? ofSingle : 8 * ofSingle));
  };
  return f.select(f.compare(FloatTest::OGT, radius, power(50)), power(-80),
                  f.select(f.compare(FloatTest::OLT, radius, power(-50)), power(96), power(0)));
}

/// The offsets from a record's nearest image to `at`, then their squared length once multiplied by `scale`.
static Values measure(Function &f, NearOp op, const RecordReader &record, ValueRange turnsPerLength,
                      Value scale, Value scales) {
  const bool strict = f.program.strictMath;
  const auto times = [&](Value a, Value b) {
    return strict ? f.binary<arith::MulFOp>(a, b) : f.fusing<arith::MulFOp>(a, b);
  };
  const auto plus = [&](Value a, Value b) {
    return strict ? f.binary<arith::AddFOp>(a, b) : f.fusing<arith::AddFOp>(a, b);
  };
  Values offsets;
  for (auto [axis, at] : llvm::enumerate(op.getAt())) {
    const int64_t place = f.program.searches[op].offsets[positionColumn(op, axis)];
    Value offset =
        f.binary<arith::SubFOp>(f.spread(at, lanesOf(op.getMask())), record(place, getElementTypeOrSelf(at)));
    if (!op.getPeriod().empty() && !matchPattern(op.getPeriod()[axis], m_AnyZeroFloat())) {
      const Value turns = math::RoundEvenOp::create(f, times(offset, turnsPerLength[axis]));
      offset = plus(offset, times(arith::NegFOp::create(f, turns), op.getPeriod()[axis]));
    }
    offsets.push_back(offset);
  }
  const auto squared = [&](bool scaled) {
    Value square;
    for (Value offset : offsets) {
      offset = scaled ? f.binary<arith::MulFOp>(offset, scale) : offset;
      square = square ? plus(square, times(offset, offset)) : times(offset, offset);
    }
    return Values{square};
  };
  offsets.push_back(
      f.choose(f.unlikely(scales), [&] { return squared(true); }, [&] { return squared(false); })[0]);
  return offsets;
}

Values visitCandidates(Function &f, NearOp op, Value searching, Value count, ValueRange carried,
                       llvm::function_ref<RecordReader(Value)> recordAt) {
  const Value scale = scaleFor(f, op.getRadius());
  const Value scales = f.any(f.both(searching, f.compare(FloatTest::ONE, scale, f.real(scale.getType(), 1))));
  const Value limit = squareLimit(f, f.binary<arith::MulFOp>(op.getRadius(), scale));
  const auto turnsPerLength = llvm::map_to_vector(op.getPeriod(), [&](Value length) {
    const Value zero = f.zero(length.getType());
    return f.select(f.compare(FloatTest::OEQ, length, zero), zero,
                    f.binary<arith::DivFOp>(f.real(length.getType(), 1), length));
  });

  auto loop = scf::ForOp::create(f, f.i64(0), count, f.i64(1), carried,
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  f.setInsertionPointToEnd(loop.getBody());
  const RecordReader record = recordAt(loop.getInductionVar());
  const std::optional<int64_t> idOffset = f.program.searches[op].idOffset;
  Values arguments{idOffset ? record(*idOffset, getElementTypeOrSelf(op.getNeighbour()))
                            : f.zero(op.getNeighbour().getType())};
  llvm::append_range(arguments, measure(f, op, record, turnsPerLength, scale, scales));
  const Value inRange = f.both(searching, f.compare(FloatTest::OLT, arguments.pop_back_val(), limit));
  llvm::append_range(arguments, loop.getRegionIterArgs());
  arguments.push_back(inRange);

  Operation *next = scf::YieldOp::create(f, loop.getRegionIterArgs());
  // A vectorized body has its mask; a scalar one needs a branch.
  if (!op.getMask()) {
    f.setInsertionPoint(next);
    auto branch = scf::IfOp::create(f, loop.getResultTypes(), inRange, true, true);
    next->setOperands(branch.getResults());
    f.setInsertionPointToEnd(branch.elseBlock());
    scf::YieldOp::create(f, loop.getRegionIterArgs());
    f.setInsertionPointToEnd(branch.thenBlock());
    next = scf::YieldOp::create(f);
  }
  f.neighbourRecords[op] = record;
  f.lowerBlock(*op.getBody());
  for (auto [argument, value] : llvm::zip(op.getBody()->getArguments(), arguments))
    argument.replaceAllUsesWith(value);
  next->setOperands(moveBodyBefore(*op.getBody(), next));
  f.setInsertionPointAfter(loop);
  return loop.getResults();
}

RecordReader readRecord(Function &f, Value record) {
  return [&f, record](int64_t offset, Type type) { return f.load(type, f.at(record, offset)); };
}

RecordReader HostFunction::readCandidates(NearOp op, Value records, Value row) {
  return readRecord(
      *this, at(records, multiply(resize(load(getI32Type(), row), 64), searchDescription(op).recordBytes)));
}

Values lower(HostFunction &f, NearOp op) {
  if (!f.loop.op)
    prepareSearch(f, op, /*loop=*/-1);
  const Value searching = checkQuery(f, op), found = findCandidates(f, op, searching);
  const Value records = f.load(f.pointerType(), f.at(found, MOTE_MEMBER(Candidates, records)));
  const Value positions = f.load(f.pointerType(), f.at(found, MOTE_MEMBER(Candidates, positions)));
  const Value count = f.load(f.getI64Type(), f.at(found, MOTE_MEMBER(Candidates, count)));
  return visitCandidates(f, op, searching, count, op.getInits(), [&](Value candidate) {
    return f.readCandidates(op, records, f.at(positions, f.multiply(candidate, 4 * lanesOf(op.getMask()))));
  });
}

} // namespace mote::codegen
