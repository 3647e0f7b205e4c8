// Snapshots as VTK XML files with raw binary data. A vector of two entries gets a third, zero, so that
// ParaView treats it as a vector.
#pragma once

#include "runtime/base/Snapshot.h"

namespace mote::io {

class SharedFile;

/// ".vti" for a dense grid of up to three dimensions, and otherwise ".vtp".
const char *vtkExtension(const abi::OwnerView &owner);

/// Particles lie at their position, or else along the x axis by id. Cells lie at their index.
void writeVtk(SharedFile &file, const abi::OwnerView &owner, const runtime::Snapshot &snapshot);

} // namespace mote::io
