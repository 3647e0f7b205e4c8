#include "runtime/program/Engine.h"

#include "runtime/io/formats/Formats.h"
#include "runtime/program/Format.h"
#include "runtime/program/Snapshots.h"

namespace mote::runtime {
namespace {

using Kind = abi::Event::Kind;

void transfer(Engine &engine, const abi::Event &event, const std::filesystem::path &path) {
  const int owner = event.owner;
  const bool isGrid = event.kind == Kind::SaveGrid || event.kind == Kind::LoadGrid;
  const io::Source source = (isGrid ? io::sourceOfGrid : io::sourceOfSet)(engine.description, owner);
  if (event.kind == Kind::SaveSet || event.kind == Kind::SaveGrid) {
    const Fields fields = chooseFields(*source.record, {});
    const Snapshot snapshot =
        (isGrid ? engine.requestGrid(owner, fields) : engine.requestSet(owner, fields)).get();
    return io::save(path, source, snapshot, engine.options.beforeReplacing);
  }
  if (engine.options.beforeLoad)
    engine.options.beforeLoad(path);
  const Snapshot snapshot = io::load(path, source, event.columnNames);
  if (!isGrid)
    return engine.replaceSet(owner, Incoming::withIds(engine.description.sets[owner], snapshot), 0);
  const Incoming cells = Incoming::withCells(*source.grid, snapshot);
  engine.clearGrid(owner);
  engine.writeGrid(owner, cells);
}

} // namespace

void Engine::writeGlobals(const Incoming &values) {
  for (const int number : values.columns()) {
    const abi::Column &column = description.globals.columns[number];
    storeBits(globals() + column.offset, abi::sizeOf(column.type), values.bits(0, number));
  }
}

void Engine::transferFile(const abi::Event &event, const abi::Row *rows) {
  std::vector<uint64_t> values(event.values.size());
  readEventValues(event, rows, 0, values.data());
  try {
    transfer(*this, event, formatEvent(event, values));
  } catch (const std::bad_alloc &) {
    throw;
  } catch (const std::exception &error) {
    throw RunError(error.what(), event.trace);
  }
}

} // namespace mote::runtime
