#include "tests/unit/runtime/Rig.h"

#include "runtime/cpu/CpuBackend.h"

#include <map>

namespace mote::runtime {
namespace {

struct Captures {
  const Body *key, *body;
};

void loopBody(abi::Worker *worker, const abi::Task *task, const void *captures) {
  (*static_cast<const Captures *>(captures)->body)(worker, *task);
}

void loopKey(abi::Worker *worker, const abi::Task *task, const void *captures) {
  (*static_cast<const Captures *>(captures)->key)(worker, *task);
}

void kernel(abi::Worker *worker, const void *arguments, void *) {
  (*load<const std::function<void(abi::Worker *)> *>(arguments))(worker);
}

} // namespace

abi::Record makeRecord(const std::vector<Scalar> &types, bool withId) {
  abi::Record record;
  auto addColumn = [&](Scalar type) {
    record.columns.push_back({type, record.recordBytes});
    record.recordBytes += abi::sizeOf(type);
  };
  if (withId)
    addColumn(Scalar::I32);
  for (Scalar type : types) {
    record.fields.push_back(
        {"f" + std::to_string(record.fields.size()), type, {}, int(record.columns.size())});
    addColumn(type);
  }
  return record;
}

abi::Set makeSet(int64_t count, const std::vector<Scalar> &types, abi::SetLayout layout) {
  return {"body", {}, makeRecord(types, /*withId=*/true), count, layout};
}

abi::Grid makeDenseGrid(const std::vector<int64_t> &origin, const std::vector<int64_t> &shape,
                        const std::vector<Scalar> &types, abi::Boundary boundary) {
  abi::Grid grid{"g", {}, makeRecord(types), origin, shape, std::vector(shape.size(), boundary)};
  grid.layOutDensely();
  return grid;
}

abi::Grid makeSparseGrid(const std::vector<int64_t> &origin, const std::vector<int64_t> &shape,
                         const std::vector<int64_t> &levelSides, const std::vector<Scalar> &types,
                         abi::Boundary boundary) {
  abi::Grid grid{"g", {}, makeRecord(types), origin, shape, std::vector(origin.size(), boundary)};
  grid.planeCells = roundUp(Box::cube({}, int(origin.size()), levelSides.back()).volume(), 4);
  grid.levelSides = levelSides;
  grid.rootOrigin.resize(origin.size());
  int64_t span = 1;
  for (int64_t side : levelSides)
    span *= side;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    grid.rootOrigin[axis] = roundDown(origin[axis], span);
    grid.rootShape.push_back(ceilDiv(origin[axis] + shape[axis] - grid.rootOrigin[axis], span));
  }
  return grid;
}

abi::Loop makeLoop(abi::Loop::Kind kind, int owner, int rank) {
  return {.kind = kind,
          .owner = owner,
          .rank = rank,
          .function = "body",
          .cost = kHighCost,
          .keyFunction = "key"};
}

std::array<abi::Row, abi::kMaxRank> indexRows(const Index &index) {
  return rowsOf(int32_t(index[0]), int32_t(index[1]), int32_t(index[2]), int32_t(index[3]));
}

int32_t slotOf(abi::Worker *worker, int32_t id) {
  auto rows = rowsOf(Id{id});
  worker->services->findSlots(worker, 0, 1, rows.data());
  return getLane<int32_t>(rows[0], 0);
}

std::vector<uint64_t> runLoop(abi::Worker *worker, int loop, const Body &body, const Box &box) {
  std::vector<uint64_t> totals(8);
  Captures captures{nullptr, &body};
  auto limits = std::bit_cast<std::array<int64_t, size_t{2} * abi::kMaxRank>>(box);
  worker->services->runLoop(worker, loop, &captures, limits.data(), totals.data());
  return totals;
}

void runWindowedLoop(abi::Worker *worker, int loop, const Body &key, const Body &body) {
  Captures captures{&key, &body};
  worker->services->runLoop(worker, loop, &captures, nullptr, nullptr);
}

void forEachParticle(const abi::Task &task, const std::function<void(int32_t, int64_t)> &visit) {
  for (int32_t position = 0; position < task.count; ++position)
    visit(task.items[position / abi::kChunkLanes] * abi::kChunkLanes + position % abi::kChunkLanes, position);
}

void forEachPoint(const Box &box, const std::function<void(const Index &)> &visit) {
  for (int64_t position = 0; position < box.volume(); ++position)
    visit(box.at(position));
}

void Rig::start(int threads) {
  description.kernels = {{"init", "kernel", {{"code", Scalar::I64}}},
                         {"step", "kernel", {{"code", Scalar::I64}}}};
  std::string json = abi::toJson(description);
  std::map<std::string, void *> symbols{{abi::kDescriptionSymbol, json.data()},
                                        {"kernel", reinterpret_cast<void *>(kernel)},
                                        {"body", reinterpret_cast<void *>(loopBody)},
                                        {"key", reinterpret_cast<void *>(loopKey)}};
  printed.clear();
  RunOptions options{.threads = threads, .timeLoops = true, .print = [this](std::string_view line) {
                       printed.emplace_back(line);
                     }};
  program = std::make_unique<Program>([=](const std::string &name) { return symbols.at(name); }, startOnCpu,
                                      options);
}

void Rig::serial(const std::function<void(abi::Worker *)> &code, std::string_view kernel) const {
  program->call(kernel, std::array{toBits(&code)});
}

std::byte *Rig::particleAddress(abi::Worker *worker, int set, int32_t slot, int column) const {
  constexpr int64_t kLanes = abi::kChunkLanes;
  const abi::Set &info = description.sets[set];
  const abi::SetView &view = worker->sets[set];
  int64_t offset = info.record.columns[column].offset, size = abi::sizeOf(info.record.columns[column].type);
  if (info.layout == abi::SetLayout::Aosoa)
    return view.data + slot / kLanes * kLanes * info.record.recordBytes + offset * kLanes +
           slot % kLanes * size;
  if (info.layout == abi::SetLayout::Soa)
    return view.data + offset * view.capacity + slot * size;
  return view.data + slot * info.record.recordBytes + offset;
}

std::byte *Rig::cellAddress(abi::Worker *worker, int grid, const Index &index, int column,
                            bool activates) const {
  const abi::Grid &info = description.grids[grid];
  auto inColumn = [&](std::byte *storage, int64_t position) {
    const abi::Column &place = info.record.columns[column];
    return storage + place.offset * info.planeCells + position * abi::sizeOf(place.type);
  };
  std::byte *node = worker->grids[grid].data;
  if (info.levelSides.empty())
    return inColumn(node, offsetOf(index, toIndex(info.origin), toIndex(info.strides)));

  int64_t span = 1;
  for (int64_t side : info.levelSides)
    span *= side;
  auto positionIn = [&](const std::vector<int64_t> &sides) {
    int64_t position = 0;
    for (size_t axis = 0; axis < sides.size(); ++axis)
      position =
          position * sides[axis] + floorMod(floorDiv(index[axis] - info.rootOrigin[axis], span), sides[axis]);
    return position;
  };
  auto ask = [&](auto service) {
    abi::Row answer;
    service(worker, grid, 1, indexRows(index).data(), &answer);
    return getLane<std::byte *>(answer, 0);
  };
  // Generated code loads an entry whole, and then only follows it, which processors keep in order.
  auto child = [&](int64_t position) {
    return std::atomic_ref(reinterpret_cast<std::byte **>(node)[position]).load(std::memory_order_consume);
  };

  node = info.rootShape.empty() ? ask(worker->services->findRoots) : child(positionIn(info.rootShape));
  int64_t position = 0;
  for (size_t depth = 0; depth < info.levelSides.size(); ++depth) {
    if (depth)
      node = child(position);
    span /= info.levelSides[depth];
    position = positionIn(std::vector(info.origin.size(), info.levelSides[depth]));
  }
  return inColumn(activates ? ask(worker->services->activate) : node, position);
}

} // namespace mote::runtime
