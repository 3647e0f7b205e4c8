#include "runtime/core/Checkpoint.h"

#include <fmt/format.h>

namespace mote::runtime {
namespace {

template <class Items>
auto *findNamed(Items &items, const std::string &name) {
  const auto found = std::ranges::find_if(items, [&](const auto &item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

/// Pairs the checkpoint's items with the program's by name, and gives the first thing that `compare` has to
/// say.
template <class Saved, class Compare>
std::string compareNamed(const std::vector<Saved> &saved, const auto &declared, std::string_view kind,
                         std::string_view within, Compare compare) {
  for (const Saved &item : saved)
    if (!findNamed(declared, item.name))
      return fmt::format("it has a {} `{}`{}, and the program has none", kind, item.name, within);
  for (const auto &item : declared) {
    const Saved *match = findNamed(saved, item.name);
    if (!match)
      return fmt::format("the program has a {} `{}`{}, and the checkpoint has none", kind, item.name, within);
    if (std::string difference = compare(*match, item); !difference.empty())
      return difference;
  }
  return {};
}

std::string differs(std::string_view what, const std::string &saved, const std::string &declared) {
  return saved == declared
             ? ""
             : fmt::format("{} is {} in the checkpoint and {} in the program", what, saved, declared);
}

std::string compareFields(const Snapshot &saved, const abi::Record &record, std::string_view kind,
                          const std::string &within) {
  Fields fields;
  for (const FieldData &data : saved.fields)
    if (!data.field.hidden)
      fields.push_back(data.field);
  return compareNamed(
      fields, chooseFields(record, {}), kind, within, [&](const abi::Field &a, const abi::Field &b) {
        return differs(fmt::format("{} `{}`{}", kind, a.name, within), abi::spellType(a), abi::spellType(b));
      });
}

std::string compareSets(const Checkpoint::Set &saved, const abi::Set &set) {
  std::string difference = differs(fmt::format("the `count` of set `{}`", set.name),
                                   std::to_string(saved.initialCount), std::to_string(set.count));
  return difference.empty()
             ? compareFields(saved.particles, set.record, "field", " in set `" + set.name + "`")
             : difference;
}

std::string spellCells(const std::vector<int64_t> &shape, const std::vector<int64_t> &origin) {
  if (shape.empty())
    return fmt::format("unbounded in {} dimensions", origin.size());
  const bool isShifted = std::ranges::any_of(origin, [](int64_t first) { return first != 0; });
  return fmt::format("[{}]{}", fmt::join(shape, ", "),
                     isShifted ? fmt::format(" from [{}]", fmt::join(origin, ", ")) : "");
}

std::string compareGrids(const Checkpoint::Grid &saved, const abi::Grid &grid) {
  const size_t rank = grid.origin.size();
  const bool canFollow = grid.isResizable() && saved.origin.size() == rank && saved.shape.size() == rank;
  std::string difference =
      canFollow ? ""
                : differs(fmt::format("the shape of grid `{}`", grid.name),
                          spellCells(saved.shape, saved.origin), spellCells(grid.shape, grid.origin));
  return difference.empty() ? compareFields(saved.cells, grid.record, "field", " in grid `" + grid.name + "`")
                            : difference;
}

abi::Record recordOf(const abi::Table &table) {
  abi::Record record;
  for (const auto &[name, type, shape] : table.columns) {
    record.fields.push_back({name, type, shape, int(record.columns.size())});
    record.columns.resize(record.columns.size() + abi::entryCount(shape));
  }
  return record;
}

/// A table may come or go, but one that goes on must keep its columns.
std::string compareTables(const Checkpoint &checkpoint, const abi::Description &description) {
  for (const abi::Table &table : description.tables)
    if (const Checkpoint::Table *saved = findNamed(checkpoint.tables, table.name))
      if (std::string difference =
              compareFields(saved->rows, recordOf(table), "value", " in table `" + table.name + "`");
          !difference.empty())
        return difference;
  return {};
}

} // namespace

Checkpoint takeCheckpoint(Life &life) {
  Checkpoint checkpoint{.seed = life.setting.options.seed,
                        .globals = life.read({}, life.description.globals.fields).get(),
                        .arrangement = life.backend().arrangement()};
  for (const abi::OwnerView &owner : life.description.owners()) {
    if (owner.id == abi::OwnerId())
      continue;
    Snapshot contents = life.requestSlice(owner.id, chooseFields(*owner.record, {})).get();
    if (owner.grid)
      checkpoint.grids.push_back({owner.name, owner.grid->origin, owner.grid->shape, std::move(contents)});
    else
      checkpoint.sets.push_back({owner.name, life.description.sets[owner.id.number].count,
                                 life.backend().set(owner.id.number).firstUnusedId(), std::move(contents)});
  }
  for (size_t table = 0; table < life.description.tables.size(); ++table)
    checkpoint.tables.push_back({life.description.tables[table].name, life.setting.tables[table]});
  return checkpoint;
}

std::vector<Snapshot> tablesFrom(std::vector<Checkpoint::Table> saved, const abi::Description &description) {
  std::vector<Snapshot> tables;
  for (const abi::Table &table : description.tables) {
    const abi::Record record = recordOf(table);
    Snapshot &rows = tables.emplace_back(blankSnapshot(record.fields, 0));
    const auto earlier = std::ranges::find(saved, table.name, &Checkpoint::Table::name);
    if (earlier == saved.end())
      continue;
    rows.count = Incoming({.name = table.name, .record = &record}, earlier->rows).count();
    for (FieldData &column : earlier->rows.fields)
      std::ranges::find(rows.fields, column.field.name, [](const FieldData &data) {
        return data.field.name;
      })->bytes = std::move(column.bytes);
  }
  return tables;
}

std::string findMisfit(const Checkpoint &checkpoint, const abi::Description &description) {
  for (const std::string &difference :
       {compareNamed(checkpoint.sets, description.sets, "set", "", compareSets),
        compareNamed(checkpoint.grids, description.shownGrids(), "grid", "", compareGrids),
        compareFields(checkpoint.globals, description.globals, "global", ""),
        compareTables(checkpoint, description)})
    if (!difference.empty())
      return difference;
  return {};
}

bool isExtent(const abi::Field &global, const abi::Description &description) {
  return std::ranges::count(description.grids, global.firstColumn, &abi::Grid::extentColumn) > 0;
}

void restoreCheckpoint(Life &life, Checkpoint checkpoint) {
  // A loop that no longer draws random numbers has no counter.
  std::erase_if(checkpoint.globals.fields, [&](const FieldData &data) {
    const abi::Field *global = findNamed(life.description.globals.fields, data.field.name);
    return !global || isExtent(*global, life.description);
  });
  checkpoint.globals.count = 1;
  life.write({}, {life.description.view({}), checkpoint.globals});
  for (const abi::OwnerView &owner : life.description.owners()) {
    if (owner.grid) {
      Checkpoint::Grid &saved = *findNamed(checkpoint.grids, owner.name);
      if (owner.grid->isResizable())
        life.resize(owner.id.number, saved.origin, saved.shape);
      life.replaceBySlices(owner.id, std::move(saved.cells));
    } else if (owner.id.isSet()) {
      Checkpoint::Set &saved = *findNamed(checkpoint.sets, owner.name);
      life.replaceBySlices(owner.id, std::move(saved.particles), saved.nextId);
    }
  }
  life.backend().arrange(checkpoint.arrangement);
}

} // namespace mote::runtime
