#include "runtime/formats/Formats.h"

#include "runtime/formats/Codecs.h"
#include "runtime/formats/CsvLayout.h"
#include "runtime/formats/SharedFile.h"
#include "runtime/formats/Text.h"
#include "runtime/formats/Vtk.h"

#include <fmt/format.h>

#include <algorithm>

namespace mote::io {
namespace {

// These are in the order of Format.
constexpr std::array kFormats = {Format::Vtk, Format::Ply, Format::Npz, Format::Csv};
constexpr std::array kWriters = {writeVtk, writePly, writeNpz, writeCsv};

constexpr std::array kTextEndings = {".csv", ".tsv",    ".txt",  ".dat",
                                     ".xyz", ".extxyz", ".dump", ".lammpstrj"};

} // namespace

const char *extensionOf(Format format, const abi::OwnerView &owner) {
  return std::array{vtkExtension(owner), ".ply", ".npz", ".csv"}[static_cast<size_t>(format)];
}

Format formatToSave(const std::filesystem::path &path, const abi::OwnerView &owner) {
  for (const Format format : kFormats)
    if (lowercase(path.extension().string()) == extensionOf(format, owner))
      return format;
  throw std::runtime_error(fmt::format("cannot save `{}` as {}: the name must end in .npz, .ply, .csv or {}",
                                       owner.name, path.string(), vtkExtension(owner)));
}

void save(const std::filesystem::path &path, const abi::OwnerView &owner, const runtime::Snapshot &snapshot,
          const BeforeReplacing &beforeReplacing) {
  save(runtime::Ranks::alone(), path, owner, snapshot, beforeReplacing);
}

void save(runtime::Ranks &ranks, const std::filesystem::path &path, const abi::OwnerView &owner,
          const runtime::Snapshot &slice, const BeforeReplacing &beforeReplacing) {
  const auto write = kWriters[static_cast<size_t>(formatToSave(path, owner))];
  const auto fill = [&](SharedFile &file) {
    try {
      write(file, owner, slice);
    } catch (const FormatError &error) {
      throw std::runtime_error(
          fmt::format("cannot save `{}` as {}: {}", owner.name, path.string(), error.what()));
    }
  };
  writeTogether(ranks, path, fill, beforeReplacing);
}

runtime::Snapshot load(const std::filesystem::path &path, const abi::OwnerView &owner,
                       const abi::ColumnNames &names) {
  return decode(readWholeFile(path), path, owner, names);
}

runtime::Snapshot decode(std::string_view bytes, const std::filesystem::path &path,
                         const abi::OwnerView &owner, const abi::ColumnNames &names) {
  try {
    if (bytes.empty())
      refuse("the file is empty");
    const ColumnMap columnMap(owner, names);
    const std::string ending = lowercase(path.extension().string());
    if (ending == ".ply")
      return readPly(bytes, columnMap);
    if (ending == ".npz" || ending == ".npy")
      return readNumpy(bytes, columnMap, path.stem().string());
    // LAMMPS's own examples call their dumps `dump.melt` and the like.
    if (std::ranges::count(kTextEndings, ending) || bytes.starts_with(kLammpsItem))
      return readCsv(bytes, columnMap, path);
    refuse("the name must end in one of .npz, .npy, .ply, {}", fmt::join(kTextEndings, ", "));
  } catch (const FormatError &error) {
    throw FormatError(fmt::format("cannot load `{}` from {}: {}", owner.name, path.string(), error.what()));
  }
}

} // namespace mote::io
