// Decides, within a gradient's memory, which steps are recorded and which are repeated from a checkpoint.
//
// Distances are measured by the weight that the steps put on the tape, so steps need not be alike. The first
// sweep records until the memory is full, and then keeps only checkpoints, which it thins out as they fill
// half of it. On the way back, each stretch between two is split by Griewank's binomial rule, down to
// stretches that the free memory can record whole.
#pragma once

#include "runtime/core/Differences.h"
#include "runtime/core/Tape.h"

#include <optional>

namespace mote::runtime {

class Reverser {
public:
  explicit Reverser(Life &life);

  /// See abi::Services.
  abi::Reversal::Move schedule(int reversal, int segment);
  void push(const abi::TapeEntry &entry, std::span<const uint64_t> values);
  void pop(const abi::TapeEntry &entry, std::span<uint64_t> values);

  /// Whether the step in hand has run before, and so must not print or write files.
  bool isRepeating() const { return phase == Phase::Repeating || phase == Phase::Trial; }

private:
  using Move = abi::Reversal::Move;
  enum class Phase : uint8_t { Idle, First, Back, Repeating, Trial };

  /// The state before a step.
  struct Place {
    int64_t step = 0, distance = 0;
  };
  struct Checkpoint {
    Place place;
    int segment;
    Tape::Mark begin, end;
  };

  void begin(int reversal);
  Move goOnFirst(int segment);
  Move turn();
  Move goBack();
  Move repeat(int segment);
  Move startTrial();
  Move goOnTrial(int segment);
  Move finish();

  int64_t room() const { return budget - (checkpoints.empty() ? 0 : checkpoints.back().end.weight); }
  /// How much the first sweep records, or leaves between two checkpoints.
  int64_t longestStretch() const;
  void takeCheckpoint(int segment);
  void thinCheckpoints();
  /// Chooses where the next checkpoint goes, on the way from the latest one to `goal`.
  void planRepeat();
  void tell(bool isBack, int64_t done, int64_t steps) const;

  Life &life;
  /// The checkpoints, and above them the steps that are recorded.
  Tape tape;
  /// The seeds until the turn, and then the final state; above it the adjoints while steps are repeated.
  Tape aside;
  Tape::Mark adjointsAt;
  /// Per reversal, where its last call turned.
  std::vector<Place> lastEnds;
  std::vector<int64_t> calls;
  std::optional<Differences> differences;

  const abi::Reversal *current = nullptr;
  Place *lastEnd = nullptr;
  Phase phase = Phase::Idle;
  int64_t budget = 0, firstWeight = 0, heaviestStep = 0, stepStart = 0, spacing = 0, nextCheckpoint = 0;
  Place now, goal;
  /// Set while there is a record, to where that starts.
  std::optional<Place> recordedFrom;
  bool hasOverflowed = false;
  std::vector<Checkpoint> checkpoints;
};

} // namespace mote::runtime
