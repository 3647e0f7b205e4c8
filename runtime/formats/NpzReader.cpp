#include "runtime/formats/Codecs.h"
#include "runtime/formats/Npy.h"
#include "runtime/formats/SnapshotBuilder.h"
#include "runtime/formats/Text.h"
#include "runtime/formats/Zip.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace mote::io {
namespace {

struct Array {
  std::string name;
  NpyHeader header;
  int64_t fileBytes = 0;
  const ZipReader::Member *member = nullptr; ///< Null if the array is the whole file.
};

/// A plain array, or one field of a structured one.
struct Strand {
  std::string name;
  const Array *array = nullptr;
  const NpyHeader::Member *member = nullptr;
  /// The array's axes, then the member's.
  std::vector<int64_t> shape, strideBytes;
};

Strand strandOf(const Array &array, const NpyHeader::Member &member) {
  const NpyHeader &header = array.header;
  Strand strand{header.structured ? member.name : array.name, &array, &member, header.shape};
  strand.shape.insert(strand.shape.end(), member.shape.begin(), member.shape.end());
  strand.strideBytes.resize(strand.shape.size());
  const size_t rank = header.shape.size();
  int64_t stride = header.itemBytes;
  for (size_t step = 0; step < rank; ++step) {
    const size_t axis = header.fortranOrder ? step : rank - 1 - step;
    strand.strideBytes[axis] = stride;
    stride *= strand.shape[axis];
  }
  stride = member.type ? member.type->bytes : 0;
  for (size_t axis = strand.shape.size(); axis-- > rank; stride *= strand.shape[axis])
    strand.strideBytes[axis] = stride;
  return strand;
}

/// The bytes to a row-major position within the axes from `first` up to `last`.
int64_t offsetOf(const Strand &strand, size_t first, size_t last, int64_t position) {
  int64_t offset = 0;
  for (; last > first + 1; position /= strand.shape[--last])
    offset += position % strand.shape[last - 1] * strand.strideBytes[last - 1];
  return last > first ? offset + position * strand.strideBytes[first] : 0;
}

template <typename Action>
void inArray(const std::string &name, Action action) {
  try {
    action();
  } catch (const FormatError &error) {
    refuse("array {}: {}", excerpt(name), error.what());
  }
}

class NumpyReader {
public:
  NumpyReader(std::string_view bytes, const ColumnMap &columnMap) : bytes(bytes), columnMap(columnMap) {}

  runtime::Snapshot read(const std::string &stem) {
    if (bytes.starts_with(kNpyMagic))
      arrays.push_back({"arr_0", parseNpyHeader(bytes), std::ssize(bytes)});
    else if (bytes.starts_with("PK"))
      listArchive();
    else
      refuse("it is neither a NumPy array nor an archive of them");
    // This is what np.savez calls an array that it gets without a name.
    if (arrays.size() == 1 && arrays[0].name == "arr_0" && !arrays[0].header.structured &&
        !columnMap.match({arrays[0].name}))
      arrays[0].name = std::ranges::count(columnMap.fieldNames(), stem)
                           ? stem
                           : columnMap.targets[columnMap.defaultTarget(stem)].name;
    listStrands();

    std::vector<Column> columns;
    for (const Strand &strand : strands)
      columns.push_back(columnOf(strand));
    SnapshotBuilder builder(columnMap, columns);
    const std::span<const Binding> bindings = builder.bindings();
    const Strand &first = strands[bindings[0].column];
    for (const Binding &binding : bindings)
      inArray(strands[binding.column].name, [&] { check(strands[binding.column], first); });
    for (size_t column = 0; column < strands.size(); ++column)
      if (!strands[column].member->type || !std::ranges::equal(rowShape(strands[column]), rowShape(first)))
        builder.leftovers().ruleOut(column);
    const int64_t rows =
        std::reduce(&first.shape[0], &first.shape[0] + rowAxes, int64_t{1}, std::multiplies());
    builder.expect(rows);
    builder.resize(rows);
    for (auto start = bindings.begin(), end = start; start != bindings.end(); start = end) {
      end = std::ranges::upper_bound(bindings, start->column, {}, &Binding::column);
      inArray(strands[start->column].name, [&] { copy(strands[start->column], {start, end}, builder); });
    }
    return std::move(builder).finish([&](int64_t row) {
      return fmt::format("row {} of array `{}`", row, columnMap.targets[ColumnMap::kKey].name);
    });
  }

private:
  void listArchive() {
    constexpr std::string_view kEnding = ".npy";
    archive.emplace(bytes);
    size_t columns = 0;
    for (const ZipReader::Member &member : archive->members()) {
      // Archives that were packed by hand have folders, and macOS adds a hidden twin for each file.
      const std::string name = member.name.substr(member.name.rfind('/') + 1);
      if (!name.ends_with(kEnding) || name.starts_with('.'))
        continue;
      Array &array = arrays.emplace_back(Array{
          name.substr(0, name.size() - kEnding.size()), {}, static_cast<int64_t>(member.size), &member});
      inArray(array.name, [&] {
        array.header = parseNpyHeader(
            archive->read(member, 0, npyHeaderBytes(archive->read(member, 0, kNpyPrefixBytes))));
      });
      if ((columns += array.header.members.size()) > kMaxColumns)
        refuse("the arrays have more than {} fields, which is the limit", kMaxColumns);
    }
  }

  /// Without `index`, a grid's arrays have the grid's shape, and any called `i` or `k` are something else.
  void listStrands() {
    for (const Array &array : arrays)
      for (const NpyHeader::Member &member : array.header.members)
        strands.push_back(strandOf(array, member));
    const auto namesIndex = [&](const Strand &strand) {
      const auto match = columnMap.match({strand.name});
      return match && match->target == ColumnMap::kKey;
    };
    const auto listsCells = [&](const Strand &strand) {
      return namesIndex(strand) && columnMap.match({strand.name})->spelling != Spelling::Alias;
    };
    isWholeGrid = columnMap.owner.grid && std::ranges::none_of(strands, listsCells);
    if (!isWholeGrid)
      return;
    std::erase_if(strands, namesIndex);
    rowAxes = columnMap.owner.grid->shape.size();
    if (rowAxes == 0)
      refuse("the grid has no bounds, so an array `index` must list its cells");
  }

  std::span<const int64_t> rowShape(const Strand &strand) const {
    return std::span(strand.shape).first(std::min(rowAxes, strand.shape.size()));
  }

  Column columnOf(const Strand &strand) const {
    Column column{strand.name, {strand.shape.begin() + std::ssize(rowShape(strand)), strand.shape.end()}};
    if (const auto match = columnMap.match(column); match && match->spelling <= Spelling::Entry)
      inArray(strand.name, [&] { checkRows(strand); });
    return column;
  }

  void checkRows(const Strand &strand) const {
    if (strand.shape.empty())
      refuse("it is a single value, not one for each {}", columnMap.owner.grid ? "cell" : "particle");
    if (isWholeGrid && !std::ranges::equal(rowShape(strand), columnMap.owner.grid->shape))
      refuse("its shape is {}, but the grid's is {}", shapeText(strand.shape),
             shapeText(columnMap.owner.grid->shape));
  }

  void check(const Strand &strand, const Strand &first) const {
    const NpyHeader &header = strand.array->header;
    if (header.pickled)
      refuse("it holds Python objects, not numbers");
    if (!strand.member->type)
      refuse("its type {} is not a real number", excerpt(strand.member->typeName));
    checkRows(strand);
    if (strand.shape[0] != first.shape[0])
      refuse("it has {} rows, but {} has {}", strand.shape[0], excerpt(first.name), first.shape[0]);
    if (const int64_t present = strand.array->fileBytes - header.dataOffset; present != header.dataBytes)
      refuse("{}its shape {} needs {} bytes, but there are {}",
             present < header.dataBytes ? "it is cut short: " : "", shapeText(header.shape), header.dataBytes,
             present);
  }

  /// Gives an array's bytes from the one at `begin` on, and at least up to `end`.
  const char *dataOf(const Array &array, int64_t begin, int64_t end) {
    const int64_t start = array.header.dataOffset;
    if (!array.member)
      return bytes.data() + start + begin;
    // One piece's reader checks each member for all.
    if (const Share share = columnMap.share; std::exchange(unpackedArray, &array) != &array)
      unpacked = archive->read(*array.member, start + begin, start + end,
                               /*verifies=*/std::cmp_equal(array.member->index % share.pieces, share.piece));
    return unpacked.data();
  }

  void copy(const Strand &strand, std::span<const Binding> bindings, SnapshotBuilder &builder) {
    const NpyHeader &header = strand.array->header;
    int64_t begin = 0, end = header.dataBytes;
    if (!header.fortranOrder && header.shape.size() >= rowAxes) {
      begin = builder.firstRow() * strand.strideBytes[rowAxes - 1];
      end = builder.endRow() * strand.strideBytes[rowAxes - 1];
    }
    const char *data = dataOf(*strand.array, begin, end);
    std::vector<int64_t> offsets;
    for (const Binding &binding : bindings)
      offsets.push_back(strand.member->offset + offsetOf(strand, rowAxes, strand.shape.size(), binding.part));
    int64_t row = builder.firstRow();
    try {
      for (; row < builder.endRow(); ++row) {
        const char *values = data + (offsetOf(strand, 0, rowAxes, row) - begin);
        for (size_t part = 0; part < bindings.size(); ++part)
          builder.store(bindings[part], row, values + offsets[part], *strand.member->type);
      }
    } catch (const FormatError &error) {
      refuse("at [{}]: {}", fmt::join(abi::unflatten(row, rowShape(strand)), ", "), error.what());
    }
  }

  std::string_view bytes;
  const ColumnMap &columnMap;
  std::optional<ZipReader> archive;
  std::vector<Array> arrays;
  std::vector<Strand> strands;
  bool isWholeGrid = false;
  size_t rowAxes = 1; ///< How many of an array's first axes count particles or cells.
  const Array *unpackedArray = nullptr;
  std::string unpacked;
};

} // namespace

runtime::Snapshot readNumpy(std::string_view bytes, const ColumnMap &columnMap, const std::string &stem) {
  return NumpyReader(bytes, columnMap).read(stem);
}

} // namespace mote::io
