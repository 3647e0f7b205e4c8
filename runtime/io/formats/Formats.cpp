#include "runtime/io/formats/Formats.h"

#include "runtime/io/Vtk.h"
#include "runtime/io/formats/Codecs.h"
#include "runtime/io/formats/CsvLayout.h"
#include "runtime/io/formats/Text.h"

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

const char *extensionOf(Format format, const Source &source) {
  return std::array{vtkExtension(source), ".ply", ".npz", ".csv"}[static_cast<size_t>(format)];
}

Format formatToSave(const std::filesystem::path &path, const Source &source) {
  for (const Format format : kFormats)
    if (lowercase(path.extension().string()) == extensionOf(format, source))
      return format;
  throw std::runtime_error(fmt::format("cannot save `{}` as {}: the name must end in .npz, .ply, .csv or {}",
                                       source.name, path.string(), vtkExtension(source)));
}

void save(const std::filesystem::path &path, const Source &source, const runtime::Snapshot &snapshot,
          const BeforeReplacing &beforeReplacing) {
  const auto write = kWriters[static_cast<size_t>(formatToSave(path, source))];
  try {
    writeAtomically(path, [&](File &file) { write(file, source, snapshot); }, beforeReplacing);
  } catch (const FormatError &error) {
    throw std::runtime_error(
        fmt::format("cannot save `{}` as {}: {}", source.name, path.string(), error.what()));
  }
}

runtime::Snapshot load(const std::filesystem::path &path, const Source &source,
                       const abi::ColumnNames &names) {
  return decode(readWholeFile(path), path, source, names);
}

runtime::Snapshot decode(std::string_view bytes, const std::filesystem::path &path, const Source &source,
                         const abi::ColumnNames &names) {
  try {
    if (bytes.empty())
      refuse("the file is empty");
    const Schema schema(source, names);
    const std::string ending = lowercase(path.extension().string());
    if (ending == ".ply")
      return readPly(bytes, schema);
    if (ending == ".npz" || ending == ".npy")
      return readNumpy(bytes, schema, path.stem().string());
    // LAMMPS's own examples call their dumps `dump.melt` and the like.
    if (std::ranges::count(kTextEndings, ending) || bytes.starts_with(kLammpsItem))
      return readCsv(bytes, schema, path);
    refuse("the name must end in one of .npz, .npy, .ply, {}", fmt::join(kTextEndings, ", "));
  } catch (const FormatError &error) {
    throw FormatError(fmt::format("cannot load `{}` from {}: {}", source.name, path.string(), error.what()));
  }
}

} // namespace mote::io
