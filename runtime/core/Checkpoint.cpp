#include "runtime/core/Checkpoint.h"

#include <fmt/format.h>

namespace mote::runtime {
namespace {

template <class Items>
auto *findNamed(const Items &items, const std::string &name) {
  const auto found = std::ranges::find_if(items, [&](const auto &item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

/// Pairs the checkpoint's items with the program's by name, and gives the first thing that `compare` has to
/// say.
template <class Saved, class Declared, class Compare>
std::string compareNamed(const std::vector<Saved> &saved, const std::vector<Declared> &declared,
                         std::string_view kind, std::string_view within, Compare compare) {
  for (const Saved &item : saved)
    if (!findNamed(declared, item.name))
      return fmt::format("it has a {} `{}`{}, and the program has none", kind, item.name, within);
  for (const Declared &item : declared) {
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
  std::string difference =
      differs(fmt::format("the shape of grid `{}`", grid.name), spellCells(saved.shape, saved.origin),
              spellCells(grid.shape, grid.origin));
  return difference.empty() ? compareFields(saved.cells, grid.record, "field", " in grid `" + grid.name + "`")
                            : difference;
}

} // namespace

Checkpoint takeCheckpoint(Life &life) {
  Checkpoint checkpoint{.seed = life.setting.options.seed,
                        .globals = life.read({}, life.description.globals.fields).get(),
                        .arrangement = life.backend().arrangement()};
  for (const abi::OwnerView &owner : life.description.owners()) {
    Snapshot contents = life.read(owner.id, chooseFields(*owner.record, {})).get();
    if (owner.grid)
      checkpoint.grids.push_back({owner.name, owner.grid->origin, owner.grid->shape, std::move(contents)});
    else if (const int number = owner.id.number; owner.id.isSet())
      checkpoint.sets.push_back({owner.name, life.description.sets[number].count,
                                 life.backend().set(number).firstUnusedId(), std::move(contents)});
  }
  return checkpoint;
}

std::string findMisfit(const Checkpoint &checkpoint, const abi::Description &description) {
  for (const std::string &difference :
       {compareNamed(checkpoint.sets, description.sets, "set", "", compareSets),
        compareNamed(checkpoint.grids, description.grids, "grid", "", compareGrids),
        compareFields(checkpoint.globals, description.globals, "global", "")})
    if (!difference.empty())
      return difference;
  return {};
}

void restoreCheckpoint(Life &life, Checkpoint checkpoint) {
  // A loop that no longer draws random numbers has no counter.
  std::erase_if(checkpoint.globals.fields, [&](const FieldData &data) {
    return !findNamed(life.description.globals.fields, data.field.name);
  });
  checkpoint.globals.count = 1;
  for (const abi::OwnerView &owner : life.description.owners()) {
    if (owner.grid) {
      // A checkpoint may list the whole of a block that reaches past the largest index.
      life.write(owner.id, Incoming::withElements(owner, findNamed(checkpoint.grids, owner.name)->cells,
                                                  boundsOf(*owner.grid)));
    } else if (owner.id.isSet()) {
      const Checkpoint::Set &saved = *findNamed(checkpoint.sets, owner.name);
      life.replace(owner.id, Incoming::withElements(owner, saved.particles), saved.nextId);
    } else {
      life.write(owner.id, {owner, checkpoint.globals});
    }
  }
  life.backend().arrange(checkpoint.arrangement);
}

} // namespace mote::runtime
