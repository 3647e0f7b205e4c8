// What is inside a mesh. Closed shells that overlap are united, and one that lies wholly inside another is a
// cavity in it. The open shell holds a point if most lines through that meet it on both sides, and not on
// neither. A line that leaves by a hole meets it on one side, and has no say.
#pragma once

#include "runtime/geometry/Scene.h"
#include "runtime/geometry/Shells.h"
#include "runtime/geometry/Work.h"

#include <span>

namespace mote::geometry {

class Solid {
public:
  /// The lattice's points from `first` up to `end` on the last axis.
  struct Run {
    Lattice::Index first;
    int64_t end;
  };

  explicit Solid(Mesh mesh);

  bool contains(const Point &point) const;
  /// The runs that are inside, in row-major order.
  std::vector<Run> runsInside(const Lattice &lattice, const Work &work) const;

  size_t cavities() const { return std::ranges::count(signs, -1); }
  bool isOpen() const { return hasOpenShell; }
  /// Whether a face may lie inside, as far as the lines of `runsInside` have shown.
  bool mayHideFaces() const { return hasOpenShell || shells.count > 2 || passesThroughItself; }
  const Scene &surface() const { return scene; }

private:
  /// A part of a line, between two crossings or beyond the last.
  struct Stretch {
    double from, to;
    /// The closed shells that hold it, in ascending order, and the sum of their signs.
    std::span<const size_t> shells;
    int layers;
    /// 1 if the line takes it to be in the open shell, -1 if not, and 0 if it has no say.
    int vote;
  };

  void forEachStretch(const Point &through, const Point &direction,
                      runtime::FunctionRef<void(const Stretch &)> visit) const;
  /// Calls `visit(stretch, first, end)` with the indices of the points in each stretch of one of a lattice's
  /// lines.
  template <class Visit>
  void alongLattice(const Lattice &lattice, const Lattice::Index &start, size_t axis, Visit visit) const;
  /// Takes the sum of the votes of the three lines along the axes.
  bool isInside(const Point &point, int layers, int votes) const;
  void findCavities();
  std::vector<size_t> findHosts(size_t shell, std::span<const size_t> triangles) const;

  Shells shells;
  Scene scene;
  bool hasOpenShell;
  mutable std::atomic<bool> passesThroughItself = false;
  std::vector<int> signs; ///< Per shell: 1 for a solid and -1 for a cavity.
};

} // namespace mote::geometry
