// A picture of a table: a graph for each value, over the first.
#pragma once

#include "runtime/base/Snapshot.h"
#include "runtime/output/Image.h"

namespace mote::io {

/// It has the first 16 values, and the first 9 entries of each.
Image plot(const runtime::Snapshot &rows);

} // namespace mote::io
