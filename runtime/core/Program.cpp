#include "runtime/core/Program.h"

#include "runtime/base/Agreement.h"
#include "runtime/base/FloatSettings.h"
#include "runtime/core/Bookmark.h"
#include "runtime/core/Checkpoint.h"

#include <fmt/format.h>

namespace mote::runtime {

Setting::Setting(SymbolFinder finder, RunOptions given)
    : findSymbol(std::move(finder)), options(std::move(given)), team(options.threads),
      description(abi::fromJson(require<const char *>(abi::kDescriptionSymbol))),
      times(options.timeLoops ? description.loops.size() : 0) {
  if (!options.ranks->isFirst())
    options.print = [](std::string_view) {};
  if (!options.print)
    options.print = [](std::string_view line) { fmt::print("{}\n", line); };
  for (const abi::Field &global : description.globals.fields)
    if (const auto first = options.firstValues.find(global.name); first != options.firstValues.end())
      for (int column = global.firstColumn; const uint64_t bits : first->second)
        description.globals.columns[column++].initialBits = bits;
}

Program::Program(SymbolFinder findSymbol, BackendFactory startBackend, RunOptions options)
    : startBackend(std::move(startBackend)), firstSeed(options.seed) {
  const DefaultFloatSettings floats;
  setting = std::make_unique<Setting>(std::move(findSymbol), std::move(options));
  for (const abi::Kernel &kernel : description().kernels)
    kernels.push_back(setting->require<abi::KernelFunction>(kernel.function));
  startAfresh();
}

template <class Action>
auto Program::useAlone(Action action) const {
  if (!life)
    throw RunError("the program's state is invalid after an error; call `init` or load a checkpoint", {});
  const DefaultFloatSettings floats;
  return action(*life);
}

template <class Action>
auto Program::use(Action action) const {
  if constexpr (std::is_void_v<decltype(action(*life))>) {
    ranks().together([&] { useAlone(action); });
  } else {
    std::optional<decltype(action(*life))> result;
    ranks().together([&] { result.emplace(useAlone(action)); });
    return std::move(result).value();
  }
}

void Program::change(FunctionRef<void(Life &)> action) {
  isFreeOfNan = false;
  try {
    use(action);
  } catch (...) {
    life.reset();
    throw;
  }
}

void Program::startAfresh() {
  const DefaultFloatSettings floats;
  life.reset();
  setting->options.seed = firstSeed;
  setting->tables = tablesFrom({}, description());
  std::unique_ptr<Life> fresh;
  ranks().together([&] {
    fresh = std::make_unique<Life>(*setting, startBackend);
    for (const auto &[name, value] : hostsGlobals)
      fresh->write({}, {description().view({}), value});
    fresh->followShapeFormulas();
  });
  life = std::move(fresh);
}

abi::OwnerView Program::view(abi::OwnerId owner) const {
  return life ? useAlone([&](Life &life) { return life.view(owner); }) : description().view(owner);
}

bool Program::isStopped() const {
  const Fields &globals = description().globals.fields;
  const auto flag = std::ranges::find(globals, abi::kStopGlobal, &abi::Field::name);
  return flag != globals.end() &&
         useAlone([&](Life &life) { return entryAt(life.read({}, {*flag}).get().fields[0], 0) != 0; });
}

const abi::Kernel &Program::kernel(std::string_view name) const {
  const auto found = std::ranges::find(description().kernels, name, &abi::Kernel::name);
  if (found == description().kernels.end())
    throw std::invalid_argument(fmt::format("the program has no kernel `{}`", name));
  return *found;
}

void Program::call(std::string_view name, std::span<const uint64_t> arguments, std::span<uint64_t> results) {
  Agreement(ranks()).add(name).add(arguments).require("kernels or arguments");
  const abi::Kernel &called = kernel(name);
  const size_t argumentCount = entryCount(called.arguments), resultCount = entryCount(called.results);
  if (arguments.size() != argumentCount || (!results.empty() && results.size() != resultCount))
    throw std::invalid_argument(fmt::format("kernel `{}` takes {} numbers and gives {}, not {} and {}", name,
                                            argumentCount, resultCount, arguments.size(), results.size()));

  if (name == "init" && (std::exchange(hasStarted, true) || !life))
    startAfresh();
  isAsMade = false;
  allResults.assign(resultCount, 0);
  change([&](Life &life) {
    try {
      life.runKernel(kernels[&called - description().kernels.data()], arguments.data(), allResults.data());
    } catch (const std::bad_alloc &) {
      throw RunError(fmt::format("out of memory in kernel `{}`", name), {});
    }
  });
  std::copy_n(allResults.begin(), results.size(), results.begin());
}

std::future<Snapshot> Program::request(abi::OwnerId owner, std::span<const std::string> fields) const {
  const auto read = [&](Life &life) {
    return life.read(owner, chooseFields(*description().view(owner).record, fields));
  };
  return owner == abi::OwnerId() ? useAlone(read) : use(read);
}

std::future<Snapshot> Program::requestSlice(abi::OwnerId owner, std::span<const std::string> fields) const {
  return use([&](Life &life) {
    return life.requestSlice(owner, chooseFields(*description().view(owner).record, fields));
  });
}

std::vector<int64_t> Program::indices(abi::OwnerId owner) const {
  return use([&](Life &life) { return life.read(owner, {}).get().indices; });
}

int64_t Program::count(abi::OwnerId owner) const {
  // A dense grid's size is known even after an error.
  if (const abi::OwnerView now = view(owner); now.grid)
    return now.grid->isSparse()
               ? use([&](Life &life) { return life.requestSlice(owner, {}).get().wholeCount(); })
               : abi::entryCount(now.grid->shape);
  return owner.isSet() ? use([&](Life &life) { return life.backend().set(owner.number).count(); }) : 1;
}

int64_t Program::nextId(abi::OwnerId owner) const {
  return owner.isSet() ? use([&](Life &life) { return life.backend().set(owner.number).firstUnusedId(); })
                       : 0;
}

GridUsage Program::gridUsage(int grid) const {
  return use([&](Life &life) { return life.backend().grid(grid).usage(); });
}

/// Ranks that stored different values would go different ways.
static void requireSameValues(Ranks &ranks, const abi::OwnerView &owner, const Snapshot &values) {
  Agreement agreement(ranks);
  agreement.add(owner.name).add(std::span(&values.count, 1)).add(values.indices);
  for (const FieldData &data : values.fields)
    agreement.add(data.field.name).add(data.bytes);
  agreement.require("values for " + owner.title());
}

void Program::write(abi::OwnerId owner, const Snapshot &values) {
  const abi::OwnerView view = this->view(owner);
  requireSameValues(ranks(), view, values);
  if (!view.grid && values.count != count(owner))
    throw std::invalid_argument(
        owner.isSet() ? fmt::format("{} has {} particles, not {}", view.title(), count(owner), values.count)
                      : fmt::format("a global takes one value, not {}", values.count));
  const Incoming incoming = view.grid ? Incoming::withElements(view, values) : Incoming(view, values);
  if (owner == abi::OwnerId()) {
    for (const FieldData &data : values.fields)
      hostsGlobals[data.field.name] = {.count = 1, .fields = {data}};
    if (!life)
      return;
  }
  change([&](Life &life) {
    life.write(owner, incoming);
    if (isAsMade && owner == abi::OwnerId())
      life.followShapeFormulas();
  });
}

void Program::replace(abi::OwnerId owner, const Snapshot &values, int64_t nextId) {
  if (owner == abi::OwnerId())
    return write(owner, values);
  requireSameValues(ranks(), description().view(owner), values);
  const Incoming incoming = Incoming::withElements(view(owner), values);
  change([&](Life &life) { life.replace(owner, incoming, nextId); });
}

Id Program::emit(abi::OwnerId set, const Snapshot &values) {
  const abi::OwnerView view = description().view(set);
  requireSameValues(ranks(), view, values);
  if (!set.isSet())
    throw std::invalid_argument(fmt::format("`{}` is not a set of particles", view.name));
  const Incoming incoming(view, values);
  const int64_t first = nextId(set);
  if (values.count > abi::idLimitOf(view.record->idType()) - first)
    throw std::invalid_argument(
        fmt::format("{} has no ids left for {} more particles", view.title(), values.count));
  change([&](Life &life) {
    std::vector<uint64_t> row = initialRow(*view.record);
    for (int64_t element = 0; element < values.count; ++element) {
      incoming.fillRow(element, row);
      life.backend().set(set.number).emit(std::span(row).subspan(1));
    }
  });
  return first;
}

void Program::save(abi::OwnerId owner, const std::filesystem::path &path) const {
  Agreement(ranks()).add(path.native()).require("paths");
  use([&](Life &life) { life.save(owner, path); });
}

void Program::load(abi::OwnerId owner, const std::filesystem::path &path, const abi::ColumnNames &names) {
  Agreement(ranks()).add(path.native()).require("paths");
  Snapshot slice = use([&](Life &life) { return life.readFile(owner, path, names); });
  change([&](Life &life) { life.replaceBySlices(owner, std::move(slice)); });
}

std::optional<Nan> Program::findUnwantedNan() const {
  return use([&](Life &life) -> std::optional<Nan> {
    if (setting->options.allowNan || isFreeOfNan)
      return std::nullopt;
    std::optional<Nan> nan = findNan(life);
    isFreeOfNan = !nan;
    return nan;
  });
}

void Program::saveCheckpoint(const std::filesystem::path &path, std::string_view attachment) const {
  Agreement(ranks()).add(path.native()).require("paths");
  if (const std::optional<Nan> nan = findUnwantedNan())
    throw std::runtime_error(fmt::format(
        "{}, so the checkpoint {} is not written; `check_finite` or --check-finite finds where it "
        "arises, and `allow_nan` lets it pass",
        nan->description, path.string()));
  Checkpoint checkpoint = use(takeCheckpoint);
  checkpoint.attachment = attachment;
  use([&](Life &) { writeCheckpoint(path, checkpoint, ranks(), setting->team); });
}

std::string Program::loadCheckpoint(const std::filesystem::path &path) {
  const DefaultFloatSettings floats;
  Checkpoint checkpoint = readCheckpoint(path, ranks(), setting->team);
  if (const std::string misfit = findMisfit(checkpoint, description()); !misfit.empty())
    throw std::runtime_error(
        fmt::format("the checkpoint {} does not fit the program: {}", path.string(), misfit));
  std::string attachment = std::move(checkpoint.attachment);
  try {
    restore(std::move(checkpoint));
  } catch (const std::invalid_argument &error) {
    throw std::runtime_error(fmt::format("the checkpoint {} is damaged: {}", path.string(), error.what()));
  }
  isAsMade = false;
  hasStarted = true;
  return attachment;
}

void Program::restore(Checkpoint checkpoint) {
  std::vector<Snapshot> tables = tablesFrom(std::move(checkpoint.tables), description());
  const uint64_t seed = checkpoint.seed;
  std::unique_ptr<Life> restored;
  ranks().together([&] {
    restored = std::make_unique<Life>(*setting, startBackend);
    restoreCheckpoint(*restored, std::move(checkpoint));
  });
  life = std::move(restored);
  setting->options.seed = seed;
  setting->tables = std::move(tables);
  isFreeOfNan = false;
}

struct Program::SavedState {
  Checkpoint checkpoint;
  std::unique_ptr<Bookmark> bookmark;
  std::map<std::string, Snapshot> hostsGlobals;
  bool hasStarted, isAsMade;
};

std::shared_ptr<Program::SavedState> Program::saveState() const {
  return use([&](Life &present) {
    return std::make_shared<SavedState>(SavedState{takeCheckpoint(present), std::make_unique<Bookmark>(life),
                                                   hostsGlobals, hasStarted, isAsMade});
  });
}

void Program::restoreState(SavedState &saved) {
  const DefaultFloatSettings floats;
  if (saved.bookmark->isIn(life)) {
    change([&](Life &) { saved.bookmark->bringBack(); });
    setting->tables = tablesFrom(saved.checkpoint.tables, description());
  } else {
    life.reset();
    restore(saved.checkpoint);
    saved.bookmark = use([&](Life &) { return std::make_unique<Bookmark>(life); });
  }
  hostsGlobals = saved.hostsGlobals;
  hasStarted = saved.hasStarted;
  isAsMade = saved.isAsMade;
}

} // namespace mote::runtime
