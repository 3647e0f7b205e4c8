#include "runtime/core/Reverser.h"

#include "runtime/base/Allowance.h"
#include "runtime/base/RunError.h"
#include "runtime/core/Life.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>

namespace mote::runtime {

static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

/// How far one can go back with room for `slots` checkpoints, if each step may be repeated `repeats` times
/// before it is recorded, in units of a checkpoint's weight. It is (slots + repeats) choose (repeats + 1).
static double reach(double slots, int repeats) {
  double distance = repeats < 0 ? 0 : slots;
  for (int factor = 1; factor <= repeats; ++factor)
    distance *= (slots + factor) / (factor + 1);
  return distance;
}

static constexpr auto kEverything = [](const abi::Part &) { return Return::Everything; };

Reverser::Reverser(Life &life)
    : life(life), tape(life), aside(life), lastEnds(life.description.reversals.size()),
      calls(lastEnds.size()) {}

int64_t Reverser::longestStretch() const {
  // Fresh pages cost more than running a step again, so a gradient's first call, which may be its only one,
  // takes few. Stretches as heavy as the checkpoints make the sum of both least.
  constexpr int64_t kFirstCallBytes = 128 << 20;
  return lastEnd->step > 0 ? room() : std::min(room(), std::max(kFirstCallBytes, budget - room()));
}

void Reverser::push(const abi::TapeEntry &entry, std::span<const uint64_t> values) {
  if (phase != Phase::First && !isRepeating())
    throw RunError("this `mote.push` is not in a step forward", {});
  const int64_t weight = tape.weigh(entry.parts, values.size());
  now.distance += weight;
  if (recordedFrom && phase == Phase::First && now.distance - recordedFrom->distance > longestStretch()) {
    tape.dropTo(checkpoints.back().end);
    recordedFrom.reset();
    hasOverflowed = true;
  }
  if (recordedFrom)
    tape.push(entry.parts, values);
}

void Reverser::pop(const abi::TapeEntry &entry, std::span<uint64_t> values) {
  tape.pop(entry.parts, values, phase == Phase::Back ? checkpoints.back().end : tape.top());
}

abi::Reversal::Move Reverser::schedule(int reversal, int segment) {
  life.poller.poll();
  if (phase == Phase::Idle)
    begin(reversal);
  else if (phase != Phase::Back)
    ++now.step;
  if (segment < 0 || segment > std::ssize(current->states) ||
      current != &life.description.reversals[reversal])
    throw RunError("this `mote.schedule` is in another's step, or names no segment", current->trace);
  life.backend().wait();
  return phase == Phase::First   ? goOnFirst(segment)
         : phase == Phase::Back  ? goBack()
         : phase == Phase::Trial ? goOnTrial(segment)
                                 : repeat(segment);
}

void Reverser::begin(int reversal) {
  constexpr double kDefaultShare = 0.25, kMostBytes = 0x1p62;
  current = &life.description.reversals[reversal];
  lastEnd = &lastEnds[reversal];
  const double allowed = -life.ranks.most(-double(allowedMemory().bytes));
  budget = int64_t(std::min(current->memory > 0 ? current->memory : kDefaultShare * allowed, kMostBytes));
  phase = Phase::First;
  now = {};
  heaviestStep = stepStart = spacing = 0;
  recordedFrom.reset();
  checkpoints.clear();
  life.backend().wait();
  aside.push(current->seeds);
}

void Reverser::takeCheckpoint(int segment) {
  const Tape::Mark begin = tape.top();
  tape.push(current->states[segment]);
  checkpoints.push_back({now, segment, begin, tape.top()});
}

void Reverser::thinCheckpoints() {
  size_t count = 1;
  for (size_t kept = 2; kept < checkpoints.size(); kept += 2, ++count) {
    Checkpoint moved = checkpoints[kept];
    moved.end = tape.moveDown(moved.begin, moved.end, checkpoints[count - 1].end);
    moved.begin = checkpoints[count - 1].end;
    checkpoints[count] = moved;
  }
  checkpoints.resize(count);
  tape.dropTo(checkpoints.back().end);
  spacing = now.distance / int64_t(count);
}

abi::Reversal::Move Reverser::goOnFirst(int segment) {
  heaviestStep = std::max(heaviestStep, now.distance - std::exchange(stepStart, now.distance));
  if (segment == std::ssize(current->states))
    return turn();
  tell(/*isBack=*/false, now.step, current->steps ? current->steps : lastEnd->step);
  if (now.step == 0) {
    firstWeight = tape.weigh(current->states[segment]);
    // Without room for this, the sweep only finds out how much memory would do.
    hasOverflowed = firstWeight > budget;
    if (!hasOverflowed)
      takeCheckpoint(segment);
  }
  if (recordedFrom || checkpoints.empty())
    return Move::Advance;
  if (now.distance + heaviestStep - checkpoints.back().place.distance > std::max(spacing, longestStretch())) {
    const int64_t weight = tape.weigh(current->states[segment]);
    if (room() - weight >= std::max(budget / 2, heaviestStep))
      takeCheckpoint(segment);
    else
      thinCheckpoints();
  }
  // The last call tells whether the rest will fit.
  if (!hasOverflowed && lastEnd->distance - now.distance <= room() - lastEnd->distance / 1024)
    recordedFrom = now;
  return Move::Advance;
}

abi::Reversal::Move Reverser::turn() {
  if (const int64_t least = firstWeight + heaviestStep; least > budget || checkpoints.empty())
    throw RunError(
        fmt::format("`memory` is {} bytes, and this gradient needs at least {}: {} for the state at "
                    "its start, and {} for its largest step",
                    budget, least, firstWeight, heaviestStep),
        current->trace);
  *lastEnd = now;
  adjointsAt = aside.top();
  aside.push(current->states.front());
  aside.read({}, current->seeds, [](const abi::Part &) { return Return::Columns; });
  if (const int64_t call = ++calls[current - life.description.reversals.data()];
      life.setting.options.afterDifferences && std::has_single_bit(uint64_t(call)))
    differences.emplace(life, *current, call);
  aside.dropTo(aside.moveDown(adjointsAt, aside.top(), {}));
  adjointsAt = aside.top();
  recordedFrom = recordedFrom.value_or(now);
  phase = Phase::Back;
  return Move::Turn;
}

abi::Reversal::Move Reverser::finish() {
  // A dense grid's derivatives may lie in cells that the final state has never touched.
  aside.read({}, current->states.front(), [&](const abi::Part &part) {
    const bool isDense = part.owner.isGrid() && !life.description.grids[part.owner.number].isSparse();
    return isDense ? Return::Columns : Return::Everything;
  });
  aside.dropTo({});
  tape.dropTo({});
  phase = Phase::Idle;
  return Move::Done;
}

abi::Reversal::Move Reverser::startTrial() {
  tape.read(checkpoints.front().begin, current->states.front(), kEverything);
  if (differences.value().beginTrial())
    return Move::Advance;
  differences.reset();
  aside.read(adjointsAt, current->adjoints, kEverything);
  return finish();
}

abi::Reversal::Move Reverser::goOnTrial(int segment) {
  if (segment < std::ssize(current->states))
    return Move::Advance;
  differences.value().endTrial();
  return startTrial();
}

abi::Reversal::Move Reverser::goBack() {
  tell(/*isBack=*/true, lastEnd->step - now.step, lastEnd->step);
  if (now.step == 0 && !differences)
    return finish();
  if (now.step == 0) {
    differences->noteGradient();
    aside.push(current->adjoints);
    recordedFrom.reset();
    phase = Phase::Trial;
    return startTrial();
  }
  if (const Place start = recordedFrom.value(); now.step == start.step) {
    goal = start;
  } else {
    --now.step;
    return Move::Retreat;
  }
  aside.push(current->adjoints);
  while (checkpoints.back().place.step >= goal.step || room() < heaviestStep)
    checkpoints.pop_back();
  const Checkpoint &latest = checkpoints.back();
  tape.dropTo(latest.end);
  tape.read(latest.begin, current->states[latest.segment], kEverything);
  now = latest.place;
  recordedFrom.reset();
  phase = Phase::Repeating;
  planRepeat();
  return repeat(latest.segment);
}

void Reverser::planRepeat() {
  constexpr int kMostRepeats = 64;
  const auto unit = double(checkpoints.back().end.weight - checkpoints.back().begin.weight);
  const double slots = double(room() - heaviestStep) / unit,
               left = double(goal.distance - now.distance) / unit;
  nextCheckpoint = kNever;
  if (slots < 1)
    return;
  // The last stretch needs no checkpoint of its own, and so counts as one more.
  const double reaching = std::max(double(room()) / unit, std::min(slots + 1, 2.0));
  int repeats = 1;
  while (repeats < kMostRepeats && reach(reaching, repeats) < left)
    ++repeats;
  const double ahead = std::min(left - reach(reaching - 1, repeats - 1), reach(reaching, repeats - 1));
  nextCheckpoint = now.distance + int64_t(ahead * unit);
}

abi::Reversal::Move Reverser::repeat(int segment) {
  // On a GPU, whose sums have no fixed order, a repeat may end sooner.
  if (now.step == goal.step || segment == std::ssize(current->states)) {
    aside.read(adjointsAt, current->adjoints, kEverything);
    aside.dropTo(adjointsAt);
    recordedFrom = recordedFrom.value_or(now);
    phase = Phase::Back;
    return goBack();
  }
  if (recordedFrom)
    return Move::Advance;
  const int64_t left = goal.distance - now.distance;
  if (left <= room() || now.step + 1 == goal.step) {
    recordedFrom = now;
  } else if (now.step > checkpoints.back().place.step && now.distance > nextCheckpoint - heaviestStep &&
             room() - tape.weigh(current->states[segment]) >= heaviestStep) {
    takeCheckpoint(segment);
    planRepeat();
    return repeat(segment);
  }
  return Move::Advance;
}

void Reverser::tell(bool isBack, int64_t done, int64_t steps) const {
  if (life.setting.options.duringGradient)
    life.setting.options.duringGradient({isBack, done, done <= steps ? steps : 0});
}

} // namespace mote::runtime
