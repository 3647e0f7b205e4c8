#pragma once

#include "compiler/dialect/Schema.h"

namespace mote::transforms {

/// Does to one scalar loop what `--mote-forward-accesses` does to all.
void forwardAccesses(ParallelLoop loop, const Schema &schema);

} // namespace mote::transforms
