// A bounded sample of a run, kept so that the preview's view and colours can be chosen knowing all of it.
#pragma once

#include "runtime/output/Sampling.h"

#include <memory>

namespace mote::io {

struct Shot {
  std::string caption;
  /// One for each set or grid that is drawn.
  std::vector<Layer> layers;
  /// The sides of the rectangle that each of a grid's dots stands for. Zero for particles.
  Point cellSides{};
  /// Shots share those that have not changed.
  std::vector<std::shared_ptr<const Relief>> obstacles;
};

class Film {
public:
  /// At 16 bytes a dot, a film's dots take at most 128 MiB.
  static constexpr int64_t kMaxShots = 128;

  /// All that it has taken so far.
  struct Reel {
    std::vector<Shot> shots;
    int64_t frames = 0, framesPerShot = 1;
  };

  /// Takes those of the subjects that are in the picture.
  Film(std::span<const Subject> subjects, const FilmOptions &options,
       runtime::Ranks &ranks = runtime::Ranks::alone());

  /// Takes the same subjects as they are now, and this rank's slice of each. A long run is thinned evenly,
  /// but keeps its first and last frame.
  void add(std::span<const Subject> subjects, std::span<const runtime::Snapshot> snapshots,
           std::string caption);

  bool shows(const Subject &subject, const abi::Field &some) const;

  const Reel &reel() const { return taken; }
  /// Starts from an earlier film's reel. Its shots are dropped if they are of other subjects.
  void resume(Reel earlier);
  void clear() { taken = {}; }

  const std::vector<Shot> &shots() const { return taken.shots; }
  const std::vector<std::string> &layerNames() const { return names; }
  /// What the values are, such as "speed".
  const std::string &valueName() const { return label; }
  int dimensions() const { return sampler.dimensions(); }
  bool isOfGrid() const { return showsGrid; }
  int upAxis() const { return up; }

private:
  void keep(Shot shot);

  Sampler sampler;
  int up;
  std::string field, label;
  std::vector<std::string> names;
  bool showsGrid = false;
  Reel taken;
};

} // namespace mote::io
