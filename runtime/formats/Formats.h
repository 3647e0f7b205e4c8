// Sets and grids as the files of other tools. Every failure is an exception that names the file.
#pragma once

#include "runtime/base/Snapshot.h"
#include "runtime/formats/ColumnMap.h"
#include "runtime/formats/File.h"

namespace mote::io {

enum class Format : uint8_t { Vtk, Ply, Npz, Csv };

/// The ending, with its dot, of a set's or grid's files in a format.
const char *extensionOf(Format format, const abi::OwnerView &owner);

/// The format in which `save` writes to this path. Throws if its ending names none.
Format formatToSave(const std::filesystem::path &path, const abi::OwnerView &owner);

/// Writes the snapshot's fields, atomically, in the format that the path's ending names.
void save(const std::filesystem::path &path, const abi::OwnerView &owner, const runtime::Snapshot &snapshot,
          const BeforeReplacing &beforeReplacing = {});
/// Likewise, where each rank has a slice. The file's bytes do not depend on the slices.
void save(runtime::Ranks &ranks, const std::filesystem::path &path, const abi::OwnerView &owner,
          const runtime::Snapshot &slice, const BeforeReplacing &beforeReplacing = {});

/// Reads the owner's fields that the file has, converted to their types. Each rank gets a slice, for
/// Life::replaceBySlices. `indices` has the file's ids, or its cells, if it lists them. They are valid, and
/// no two are the same.
runtime::Snapshot load(runtime::Ranks &ranks, const std::filesystem::path &path, const abi::OwnerView &owner,
                       const abi::ColumnNames &names = {});

/// Likewise for some of the rows of a file whose bytes are at hand. They stay in the file's order.
runtime::Snapshot decode(std::string_view bytes, const std::filesystem::path &path,
                         const abi::OwnerView &owner, const abi::ColumnNames &names = {}, Share share = {});

} // namespace mote::io
