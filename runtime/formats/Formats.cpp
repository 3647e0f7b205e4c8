#include "runtime/formats/Formats.h"

#include "runtime/base/Agreement.h"
#include "runtime/formats/Codecs.h"
#include "runtime/formats/CsvLayout.h"
#include "runtime/formats/MappedFile.h"
#include "runtime/formats/SharedFile.h"
#include "runtime/formats/Text.h"
#include "runtime/formats/Vtk.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace mote::io {
namespace {

// These are in the order of Format.
constexpr std::array kFormats = {Format::Vtk, Format::Ply, Format::Npz, Format::Csv};
constexpr std::array kWriters = {writeVtk, writePly, writeNpz, writeCsv};

constexpr std::array kTextEndings = {".csv", ".tsv",    ".txt",  ".dat",
                                     ".xyz", ".extxyz", ".dump", ".lammpstrj"};

/// `width` indices name an element.
runtime::Snapshot sortElements(runtime::Snapshot snapshot, int width) {
  std::vector<int64_t> order(snapshot.count);
  std::iota(order.begin(), order.end(), 0);
  const auto precedes = [&](int64_t a, int64_t b) {
    const auto keyOf = [&](int64_t element) {
      return std::span(snapshot.indices).subspan(element * width, width);
    };
    return std::ranges::lexicographical_compare(keyOf(a), keyOf(b));
  };
  if (std::ranges::is_sorted(order, precedes))
    return snapshot;
  std::ranges::sort(order, precedes);
  const auto rearrange = [&]<class T>(std::vector<T> &items) {
    const int64_t size = std::ssize(items) / snapshot.count;
    std::vector<T> sorted(items.size());
    for (T *next = sorted.data(); const int64_t element : order)
      next = std::copy_n(items.data() + element * size, size, next);
    items = std::move(sorted);
  };
  rearrange(snapshot.indices);
  for (runtime::FieldData &data : snapshot.fields)
    rearrange(data.bytes);
  return snapshot;
}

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

runtime::Snapshot load(runtime::Ranks &ranks, const std::filesystem::path &path, const abi::OwnerView &owner,
                       const abi::ColumnNames &names) {
  if (ranks.isAlone())
    return decode(readWholeFile(path), path, owner, names);
  runtime::Snapshot slice;
  size_t size = 0;
  ranks.together([&] {
    const MappedFile file(path);
    size = file.bytes().size();
    slice = decode(file.bytes(), path, owner, names, {ranks.rank(), ranks.size()});
  });
  runtime::Agreement(ranks).add(std::array{size, size_t(slice.wholeCount())}).require("files to load");
  if (!ranks.any(!slice.indices.empty()))
    return slice;

  const int width = owner.grid ? int(owner.grid->origin.size()) : 1;
  slice = mergeIntoSlices(ranks, sortElements(std::move(slice), width), width);
  ranks.together([&] {
    for (int64_t element = 1; element < slice.count; ++element)
      if (const auto key = slice.indices.begin() + element * width; std::equal(key, key + width, key - width))
        refuse("cannot load `{}` from {}: {} is there twice", owner.name, path.string(),
               nameElement(owner, slice, element));
  });
  return slice;
}

runtime::Snapshot decode(std::string_view bytes, const std::filesystem::path &path,
                         const abi::OwnerView &owner, const abi::ColumnNames &names, Share share) {
  try {
    if (bytes.empty())
      refuse("the file is empty");
    ColumnMap columnMap(owner, names);
    columnMap.share = share;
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
