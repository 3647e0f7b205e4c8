#include "runtime/cpu/Scatters.h"

#include "runtime/grids/DenseGrid.h"
#include "runtime/grids/SparseGrid.h"

namespace mote::runtime {

Scatters::Scatters(World &world) {
  const abi::Description &description = world.description;
  for (const abi::Scatter &scatter : description.scatters) {
    abi::Scalar type = description.view(scatter.owner).record->columns[scatter.column].type;
    Route route{type, scatter.combiner, scatter.column, abi::sizeOf(type)};
    if (scatter.owner.isGrid()) {
      Grid &grid = *world.grids[scatter.owner.number];
      route.sparse = grid.asSparse();
      route.dense = grid.asDense();
      if (route.dense)
        route.plane = grid.address(grid.find(grid.bounds().low), scatter.column);
    } else {
      route.set = world.sets[scatter.owner.number].get();
    }
    routes.push_back(route);
  }
}

void Scatters::prepare() {
  for (const Route &route : routes)
    if (route.set)
      route.set->slotIndex();
}

void Scatters::enqueueByLookUp(Queue &queue, const Route &route, int32_t scatter, uint32_t mask,
                               const abi::Row *rows) {
  int targetRows = route.set ? 1 : route.sparse->rank();
  forEachBit(mask, [&](int lane) {
    Index target = indexInLane<int32_t>(rows, targetRows, lane);
    std::byte *address = nullptr;
    if (route.set) {
      if (int32_t slot = route.set->builtSlotIndex().find(int32_t(target[0])); slot != SlotIndex::kAbsent)
        address = route.set->storage().column(route.column)[slot];
    } else if (route.sparse->bounds().contains(target)) {
      address = route.sparse->address(route.sparse->activate(target), route.column);
    }
    if (address)
      *queue.extend(1) = {address, laneBits(rows[targetRows], lane, route.size), scatter};
  });
}

void Scatters::apply(std::span<const Contribution> contributions) {
  for (const Contribution &item : contributions) {
    const Route &route = routes[item.scatter];
    if (route.type == abi::Scalar::F32 && route.combiner == abi::Combiner::Add)
      wideSums.add(reinterpret_cast<float *>(item.address), fromBits<float>(item.bits));
    else
      withType(route.type, [&]<class T>(T) {
        store(item.address, combine(route.combiner, load<T>(item.address), fromBits<T>(item.bits)));
      });
    if (route.dense && route.dense->knowsTouched())
      route.dense->touchCell((item.address - route.plane) / route.size);
  }
}

} // namespace mote::runtime
