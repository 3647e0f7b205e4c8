// Sets and grids as the files of other tools. Every failure is an exception that names the file.
#pragma once

#include "runtime/io/File.h"
#include "runtime/io/Source.h"

namespace mote::io {

enum class Format : uint8_t { Vtk, Ply, Npz, Csv };

/// The ending, with its dot, of a source's files in a format.
const char *extensionOf(Format format, const Source &source);

/// The format in which `save` writes to this path. Throws if its ending names none.
Format formatToSave(const std::filesystem::path &path, const Source &source);

/// Writes the snapshot's fields, atomically, in the format that the path's ending names.
void save(const std::filesystem::path &path, const Source &source, const runtime::Snapshot &snapshot,
          const BeforeReplacing &beforeReplacing = {});

/// Reads the source's fields that the file has, converted to their types, for Program::replaceSet or
/// replaceGrid. `indices` has the file's ids, or its cells, if it lists them. They are valid, and no two are
/// the same.
runtime::Snapshot load(const std::filesystem::path &path, const Source &source,
                       const abi::ColumnNames &names = {});

/// As `load`, for a file whose bytes are at hand.
runtime::Snapshot decode(std::string_view bytes, const std::filesystem::path &path, const Source &source,
                         const abi::ColumnNames &names = {});

} // namespace mote::io
