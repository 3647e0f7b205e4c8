// A bounded sample of a run, kept so that the preview's view and colours can be chosen knowing all of it.
#pragma once

#include "runtime/output/Selection.h"

#include <array>
#include <span>

namespace mote::io {

using Point = std::array<float, 3>;

/// A particle or cell. Its position is finite, and its value is NaN if it has none.
struct Dot {
  Point at;
  float value;
};

struct Shot {
  std::string caption;
  /// One for each set or grid that is drawn.
  std::vector<std::vector<Dot>> layers;
  /// A grid's dots stand for squares of this many cells a side. Zero for particles.
  int64_t cellsPerDot = 0;
};

class Film {
public:
  /// At 16 bytes a dot, a film takes at most 128 MiB.
  static constexpr int64_t kMaxDots = 65536, kMaxShots = 128;

  /// All that it has taken so far.
  struct Reel {
    std::vector<Shot> shots;
    int64_t frames = 0, framesPerShot = 1;
  };

  /// Takes those of the subjects that are drawn. They must outlive the film.
  Film(const std::vector<Subject> &subjects, const std::string &colorField);

  /// Takes a snapshot for each subject. A long run is thinned evenly, but keeps its first and last frame.
  void add(std::span<const runtime::Snapshot> snapshots, std::string caption);

  /// Whether it needs a field of a subject that is drawn.
  bool shows(const abi::Field &some) const { return isPosition(some) || some.name == field; }
  const Reel &reel() const { return taken; }
  /// Starts from an earlier film's reel. Its shots are dropped if they are of other subjects.
  void resume(Reel earlier);

  const std::vector<Shot> &shots() const { return taken.shots; }
  const std::vector<std::string> &layerNames() const { return names; }
  /// What the values are, such as "speed".
  const std::string &valueName() const { return label; }
  int dimensions() const { return axes; }

private:
  std::span<const Subject> subjects;
  std::string field, label;
  std::vector<std::string> names;
  int axes = 0;
  Reel taken;
};

} // namespace mote::io
