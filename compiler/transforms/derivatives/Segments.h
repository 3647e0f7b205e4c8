// Cuts serial code into segments, so that it can stop after any trip of a time loop and go on from there
// later.
//
// All that one segment hands to another lies in hidden globals, the number of the next segment too. A
// checkpoint is then nothing but state, however loops and branches were nested.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"

namespace mote::derivatives {

struct Segment {
  Block *block;
  /// Leaves out the end.
  SmallVector<size_t, 2> successors;
};

struct Segmentation {
  SmallVector<Segment> segments;
  /// What the code yielded.
  SmallVector<ColumnAttr> results;
  /// How many segments run, or 0 if that is not known.
  int64_t steps = 0;
};

/// The number of the segment that runs next, which at the end is their count.
ColumnAttr nextSegment(Context &context);

/// Marks the loops that are worth cutting: those with derivatives, unless they are short and serial
/// throughout.
void markTimeLoops(Block &block, const Activity &activity);

/// Moves the ops of `source` into branches at `code`, each of which runs if `number` is its own.
Segmentation cutIntoSegments(Block &source, Code &code, Value number);

} // namespace mote::derivatives
