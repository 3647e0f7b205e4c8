// The reader and the writer of each format. A FormatError from one does not yet name the file.
#pragma once

#include "runtime/formats/ColumnMap.h"
#include "runtime/formats/File.h"
#include "runtime/formats/Table.h"

namespace mote::io {

class SharedFile;

/// Reads any table in text. The path only says what columns without names are.
runtime::Snapshot readCsv(std::string_view bytes, const ColumnMap &columnMap,
                          const std::filesystem::path &path);
runtime::Snapshot readPly(std::string_view bytes, const ColumnMap &columnMap);
/// Also gives `takeFace` the numbers of each face's vertices, which the file has.
using FaceTaker = std::function<void(std::span<const size_t>)>;
runtime::Snapshot readPlyWithFaces(std::string_view bytes, const ColumnMap &columnMap, FaceTaker takeFace);
/// Reads a .npz or a .npy file. An array with no name goes to the field `stem`, if there is one.
runtime::Snapshot readNumpy(std::string_view bytes, const ColumnMap &columnMap, const std::string &stem);

void writeCsvHeader(File &file, const Table &table);
void writeCsvRows(File &file, const Table &table, int64_t first, int64_t end);
/// These take each rank's slice.
void writeCsv(SharedFile &file, const abi::OwnerView &owner, const runtime::Snapshot &snapshot);
void writePly(SharedFile &file, const abi::OwnerView &owner, const runtime::Snapshot &snapshot);
void writeNpz(SharedFile &file, const abi::OwnerView &owner, const runtime::Snapshot &snapshot);

} // namespace mote::io
