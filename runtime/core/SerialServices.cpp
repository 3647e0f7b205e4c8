// The members of Life that serial code calls, as abi/Abi.h describes.
#include "runtime/core/Format.h"
#include "runtime/core/Life.h"
#include "runtime/geometry/LoadDistances.h"

#include <fmt/format.h>

#include <map>

namespace mote::runtime {
namespace {

using Kind = abi::Event::Kind;

Life &lifeOf(abi::Worker *worker) { return *static_cast<HostWorker *>(worker)->life; }

int64_t countIterations(const abi::Loop &loop, const Box &box) {
  for (int axis = 0; axis < loop.rank; ++axis)
    if (box.high[axis] <= box.low[axis])
      return 0;
  int64_t count = 1;
  for (int axis = 0; axis < loop.rank; ++axis) {
    int64_t size = 0;
    if (__builtin_sub_overflow(box.high[axis], box.low[axis], &size) ||
        __builtin_mul_overflow(count, size, &count))
      throw RunError("this loop has more iterations than an i64 can count", loop.trace);
  }
  return count;
}

void checkPeriod(const abi::Search &search, const double *period) {
  for (const double length : std::span(period, search.rank))
    if (!std::isfinite(length) || length < 0)
      throw RunError(fmt::format("a period must be finite and not negative, but it is {}", length),
                     search.trace);
}

} // namespace

abi::Services Life::withCoreServices(abi::Services services) {
  using abi::Worker;
  services.runLoop = [](Worker *worker, int32_t loop, const void *captures, const int64_t *box,
                        void *totals) {
    lifeOf(worker).runLoop(loop, captures, box, static_cast<uint64_t *>(totals));
  };
  services.clear = [](Worker *worker, int32_t number, int32_t first, int32_t count) {
    StoredGrid &grid = lifeOf(worker).backend().grid(number);
    count ? grid.clearColumns(first, count) : grid.clear();
  };
  services.copy = [](Worker *worker, int32_t loop, int32_t owner, int32_t source, int32_t target,
                     int32_t count) {
    Life &life = lifeOf(worker);
    life.prepare(loop, Chore::Copy,
                 [&] { life.storage(abi::OwnerId::unpack(owner)).copyColumns(source, target, count); });
  };
  services.wait = [](Worker *worker) { lifeOf(worker).backend().wait(); };
  services.event = [](Worker *worker, int32_t event, uint32_t mask, const abi::Row *rows) {
    return mask ? lifeOf(worker).runSerial(lifeOf(worker).description.events[event], rows) : 0;
  };
  services.prepareSearch = [](Worker *worker, int32_t search, const double *period) {
    Life &life = lifeOf(worker);
    const abi::Search &info = life.description.searches[search];
    checkPeriod(info, period);
    life.prepare(info.loop, Chore::Index, [&] { life.backend().prepareSearch(search, period); });
  };
  services.push = [](Worker *worker, int32_t number, const abi::Row *rows) {
    Life &life = lifeOf(worker);
    const abi::TapeEntry &entry = life.description.tapeEntries[number];
    life.eventValues.resize(entry.values);
    for (uint64_t &value : life.eventValues)
      value = load<uint64_t>(rows++);
    life.reverser.push(entry, life.eventValues);
  };
  services.pop = [](Worker *worker, int32_t number, abi::Row *rows) {
    Life &life = lifeOf(worker);
    const abi::TapeEntry &entry = life.description.tapeEntries[number];
    life.eventValues.resize(entry.values);
    life.reverser.pop(entry, life.eventValues);
    for (const uint64_t value : life.eventValues)
      store(rows++, value);
  };
  services.schedule = [](Worker *worker, int32_t reversal, int32_t segment) {
    return int32_t(lifeOf(worker).reverser.schedule(reversal, segment));
  };
  services.poll = [](Worker *worker) { lifeOf(worker).poller.poll(); };
  return services;
}

void Life::prepare(int loop, Chore chore, FunctionRef<void()> work) {
  if (loop >= 0 && loop < std::ssize(setting.times))
    started->time(work, setting.times[loop].chores.of(chore));
  else
    work();
}

void Life::runLoop(int index, const void *captures, const int64_t *box, uint64_t *totals) {
  poller.poll();
  const abi::Loop &loop = description.loops[index];
  LoopCall call{index, loop, captures};
  if (loop.kind == abi::Loop::Kind::Box) {
    std::copy_n(box, loop.rank, call.box.low.begin());
    std::copy_n(box + abi::kMaxRank, loop.rank, call.box.high.begin());
    call.iterations = countIterations(loop, call.box);
  }
  outcome.events.clear();
  outcome.totals.clear();
  for (const abi::Total total : loop.totals)
    outcome.totals.emplace_back(total);

  const auto work = [&] {
    try {
      started->run(call, outcome);
      commit(loop);
    } catch (RunError &error) {
      if (error.trace.empty())
        error.trace = loop.trace;
      throw;
    }
  };
  if (setting.times.empty()) {
    work();
  } else {
    call.time = &setting.times[index];
    started->time(work, call.time->runSeconds);
    ++call.time->runs;
    call.time->elements += outcome.elements;
  }
  for (const LoopTotal &total : outcome.totals)
    store(totals++, total.result());
}

/// A loop that fails only prints. Any other prints and emits in element order, and then removes.
void Life::commit(const abi::Loop &loop) {
  for (const abi::Access &access : loop.accesses)
    if (access.owner.isSet() && access.writesColumns())
      for (const int column : access.columns)
        started->set(access.owner.number).noteWrite(column);
  if (outcome.events.size() == 0)
    return;

  const std::span<LoggedEvent> all(outcome.events), happened = sortUpToFailure(all);
  const bool fails = happened.size() < all.size();
  std::map<int32_t, std::vector<Index>> removals;
  for (const LoggedEvent &logged : happened) {
    const abi::Event &event = *logged.event;
    if (event.kind == Kind::Print && !reverser.isRepeating())
      setting.options.print(formatEvent(event, logged.values()));
    else if (fails || event.kind == Kind::Print)
      continue;
    else if (event.kind == Kind::Emit)
      started->set(event.owner.number).emit(logged.values());
    else if (const std::optional<Index> element = elementToRemove(event, logged.values()))
      removals[event.owner.pack()].push_back(*element);
  }
  if (fails)
    throw firstFailure(description, loop, all);
  for (const auto &[owner, elements] : removals)
    storage(abi::OwnerId::unpack(owner)).removeAll(elements);
}

Id Life::runSerial(const abi::Event &event, const abi::Row *rows) {
  eventValues.resize(event.values.size());
  readEventValues(event, rows, 0, eventValues.data());
  if (event.kind == Kind::Emit)
    return started->set(event.owner.number).emit(eventValues);
  if (event.kind == Kind::Remove) {
    if (const std::optional<Index> element = elementToRemove(event, eventValues))
      storage(event.owner).remove(*element);
    return 0;
  }
  if (reverser.isRepeating() &&
      (event.kind == Kind::Print || event.kind == Kind::Save || event.kind == Kind::Record))
    return 0;
  // The rest can be seen from outside, and so must not follow a failure.
  started->wait();
  if (event.kind == Kind::Record) {
    record(event.target, eventValues);
    return 0;
  }
  const std::string text = formatEvent(event, eventValues);
  if (event.kind == Kind::Fail)
    throw RunError(text, event.trace);
  event.kind == Kind::Print ? setting.options.print(text) : replaceOrSave(event, text);
  return 0;
}

void Life::record(int table, std::span<const uint64_t> values) {
  Snapshot &rows = setting.tables[table];
  const uint64_t *next = values.data();
  for (auto &[column, bytes] : rows.fields)
    for (int64_t entry = 0; entry < abi::entryCount(column); ++entry, ++next)
      std::ranges::copy(std::as_bytes(std::span(next, 1)).first(abi::sizeOf(column.type)),
                        std::back_inserter(bytes));
  ++rows.count;
  if (setting.options.afterRecord)
    setting.options.afterRecord();
}

void Life::loadDistance(const abi::Event &event, const std::filesystem::path &path) {
  if (setting.options.beforeLoad)
    setting.options.beforeLoad(path);
  const abi::OwnerView owner = view(event.owner);
  const auto placement = load<abi::Placement>(&eventValues[eventValues.size() - abi::kPlacementNumbers]);
  const std::vector<double> distances =
      geometry::loadDistances(path, placement, *owner.grid, {setting.team, [&] { poller.poll(); }});
  Snapshot values =
      blankSnapshot({*std::ranges::find(owner.record->fields, event.target, &abi::Field::firstColumn)},
                    std::ssize(distances));
  FieldData &data = values.fields.front();
  withType(data.field.type, [&]<class T>(T) {
    for (size_t cell = 0; cell < distances.size(); ++cell)
      store(&data.bytes[cell * sizeof(T)], T(distances[cell]));
  });
  write(event.owner, Incoming::withElements(owner, values));
}

void Life::replaceOrSave(const abi::Event &event, const std::filesystem::path &path) {
  try {
    if (event.kind == Kind::Save)
      return save(event.owner, path);
    if (event.kind == Kind::LoadDistance)
      return loadDistance(event, path);
    if (event.kind == Kind::Resize) {
      const std::vector<int64_t> numbers(eventValues.begin(), eventValues.end());
      return resize(event.owner.number, std::span(numbers).first(numbers.size() / 2),
                    std::span(numbers).last(numbers.size() / 2));
    }
    replaceBySlices(event.owner, readFile(event.owner, path, event.columnNames));
  } catch (const std::bad_alloc &) {
    throw;
  } catch (const std::exception &error) {
    poller.check();
    throw RunError(error.what(), event.trace);
  }
}

std::optional<Index> Life::elementToRemove(const abi::Event &event, std::span<const uint64_t> values) const {
  Index element{};
  std::ranges::transform(event.values, values, element.begin(), integerFromBits);
  const bool mayExist =
      event.owner.isSet() || boundsOf(description.grids[event.owner.number]).contains(element);
  return mayExist ? std::optional(element) : std::nullopt;
}

} // namespace mote::runtime
