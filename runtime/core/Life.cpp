#include "runtime/core/Life.h"

#include "runtime/formats/Formats.h"

namespace mote::runtime {

Life::Life(Setting &setting, const BackendFactory &startBackend)
    : setting(setting), ranks(*setting.options.ranks), description(setting.description),
      poller(setting.options.poll),
      globals(description.globals.recordBytes + kCacheLineBytes, {"the global variables", {}}),
      started(startBackend(*this)) {
  for (const abi::Column &column : description.globals.columns)
    storeBits(globals.data() + column.offset, abi::sizeOf(column.type), column.initialBits);
  for (const abi::Grid &grid : description.grids)
    shareExtent(grid);
}

Storage &Life::storage(abi::OwnerId owner) {
  return owner.isSet() ? static_cast<Storage &>(started->set(owner.number)) : started->grid(owner.number);
}

void Life::connect(HostWorker &worker) {
  worker.life = this;
  worker.globals = globals.data();
  worker.seed = setting.options.seed;
}

void Life::runKernel(abi::KernelFunction kernel, const void *arguments, void *results) {
  try {
    started->runKernel(kernel, arguments, results);
  } catch (const RunError &) {
    // Serial code may have run ahead of a loop that failed earlier.
    started->wait();
    throw;
  }
  started->wait();
}

std::future<Snapshot> Life::read(abi::OwnerId owner, const Fields &fields) {
  if (owner.isSet() || owner.isGrid()) {
    std::future<Snapshot> held = storage(owner).read(fields);
    return storage(owner).isSplit() ? arrived(joinSlices(ranks, held.get())) : std::move(held);
  }
  return arrived(copyFields(fields, 1, [&](auto copy) {
    copy([&](int column) { return globals.data() + description.globals.columns[column].offset; });
  }));
}

std::future<Snapshot> Life::requestSlice(abi::OwnerId owner, const Fields &fields) {
  if (owner != abi::OwnerId() && (ranks.isAlone() || storage(owner).isSplit()))
    return storage(owner).read(fields);
  return arrived(sliceOf(ranks, read(owner, fields).get()));
}

void Life::replaceBySlices(abi::OwnerId owner, Snapshot slice, int64_t nextId) {
  const bool isSplit = storage(owner).isSplit();
  if (!isSplit)
    slice = joinSlices(ranks, std::move(slice));
  const abi::OwnerView view = description.view(owner);
  const Incoming values =
      Incoming::withElements(view, slice, view.grid ? std::optional(boundsOf(*view.grid)) : std::nullopt);
  if (!isSplit)
    return replace(owner, values, nextId);
  if (owner.isSet()) {
    const std::vector<Id> ends =
        ranks.join(slice.count ? std::vector{values.id(0), values.id(slice.count - 1)} : std::vector<Id>());
    for (size_t next = 2; next < ends.size(); next += 2)
      if (ends[next] <= ends[next - 1])
        throw std::invalid_argument("the ids of " + view.title() + " do not rise");
    nextId = ranks.most(values.idAfter(nextId));
  } else {
    started->grid(owner.number).clear();
  }
  storage(owner).adoptSlices(values, nextId);
}

void Life::write(abi::OwnerId owner, const Incoming &values) {
  if (owner.isSet() || owner.isGrid())
    return storage(owner).write(values);
  for (const int column : values.columns())
    writeGlobal(column, values.bits(0, column));
}

uint64_t Life::readGlobal(int column) const {
  const abi::Column &place = description.globals.columns[column];
  return loadBits(globals.data() + place.offset, abi::sizeOf(place.type));
}

void Life::writeGlobal(int column, uint64_t bits) {
  const abi::Column &place = description.globals.columns[column];
  storeBits(globals.data() + place.offset, abi::sizeOf(place.type), bits);
}

void Life::replace(abi::OwnerId owner, const Incoming &values, int64_t nextId) {
  if (owner.isSet())
    return started->set(owner.number).replace(values, values.idAfter(nextId));
  if (owner.isGrid())
    started->grid(owner.number).clear();
  write(owner, values);
}

void Life::save(abi::OwnerId owner, const std::filesystem::path &path) {
  const abi::OwnerView now = view(owner);
  io::save(ranks, path, now, requestSlice(owner, chooseFields(*now.record, {})).get(),
           setting.options.beforeReplacing);
}

Snapshot Life::readFile(abi::OwnerId owner, const std::filesystem::path &path,
                        const abi::ColumnNames &names) {
  if (setting.options.beforeLoad)
    setting.options.beforeLoad(path);
  return io::load(ranks, path, description.view(owner), names);
}

} // namespace mote::runtime
