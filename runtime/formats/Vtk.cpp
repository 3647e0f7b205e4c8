#include "runtime/formats/Vtk.h"

#include "runtime/formats/ImageOrder.h"
#include "runtime/formats/SharedFile.h"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <sstream>

namespace mote::io {
namespace {

using abi::Scalar;
using runtime::FieldData;
using runtime::Snapshot;

/// Small enough to stay in the cache until the system has copied it.
constexpr int64_t kBufferBytes = 256 << 10;

const char *typeName(Scalar type) {
  switch (type) {
  case Scalar::F32:
    return "Float32";
  case Scalar::F64:
    return "Float64";
  case Scalar::I64:
    return "Int64";
  default:
    return "Int32";
  }
}

std::string toText(const pugi::xml_document &document) {
  std::ostringstream text;
  document.save(text, " ", pugi::format_indent | pugi::format_no_declaration);
  return text.str();
}

/// A document whose arrays are produced one at a time as it is written, so that they take little memory.
class Document {
public:
  /// It has the elements of all ranks' slices. Those of this rank count from 0.
  Document(const char *type, const Snapshot &slice)
      : count(slice.count), before(slice.before), wholeCount(slice.wholeCount()),
        root(document.append_child("VTKFile")) {
    root.append_attribute("type") = type;
    root.append_attribute("version") = "1.0";
    root.append_attribute("byte_order") =
        std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian";
    root.append_attribute("header_type") = "UInt64";
    dataSet = root.append_child(type);
  }

  /// `fill(element, bytes)` writes one element's components. Those that it never writes are zero.
  template <typename Fill>
  void addArray(pugi::xml_node parent, const std::string &name, Scalar type, int64_t components, Fill fill) {
    pugi::xml_node array = parent.append_child("DataArray");
    array.append_attribute("type") = typeName(type);
    array.append_attribute("Name") = name.c_str();
    array.append_attribute("NumberOfComponents") = components;
    array.append_attribute("format") = "appended";
    array.append_attribute("offset") = appendedBytes;
    const int64_t elementBytes = components * abi::sizeOf(type), size = wholeCount * elementBytes;
    appendedBytes += sizeof(size) + size;
    writers.emplace_back([=, this](SharedFile &shared) {
      shared.writeOnce(std::as_bytes(std::span(&size, 1)));
      File &file = shared.section(before * elementBytes, size);
      const int64_t batch = std::max<int64_t>(1, kBufferBytes / elementBytes);
      std::vector<std::byte> bytes(std::min(batch, count) * elementBytes);
      for (int64_t first = 0; first < count; first += batch) {
        const int64_t elements = std::min(batch, count - first);
        for (int64_t element = 0; element < elements; ++element)
          fill(first + element, bytes.data() + element * elementBytes);
        file.write(std::span(bytes).first(elements * elementBytes));
      }
    });
  }

  /// `value(element, component)` gives an int32_t or a double.
  template <typename Value>
  void addComputed(pugi::xml_node parent, const std::string &name, int64_t components, Value value) {
    using T = decltype(value(0, 0));
    addArray(parent, name, std::is_same_v<T, double> ? Scalar::F64 : Scalar::I32, components,
             [=](int64_t element, std::byte *bytes) {
               for (int64_t component = 0; component < components; ++component) {
                 const T entry = value(element, component);
                 std::memcpy(bytes + component * sizeof(T), &entry, sizeof(T));
               }
             });
  }

  /// `value(element)` must fit the type.
  template <typename Value>
  void addIntegers(pugi::xml_node parent, const std::string &name, Scalar type, Value value) {
    addArray(parent, name, type, 1, [=](int64_t element, std::byte *bytes) {
      runtime::storeBits(bytes, abi::sizeOf(type), value(element));
    });
  }

  /// An image's `shape` reorders the elements.
  void addField(pugi::xml_node parent, const FieldData &data, int64_t minComponents = 1,
                const std::vector<int64_t> *shape = nullptr) {
    const int64_t entries = entryCount(data.field), size = entries * abi::sizeOf(data.field.type);
    if (entries == 0)
      return;
    // ParaView takes 3 components for a vector and 9 for a tensor, so those of a plane are padded with zeros.
    const bool planeVector = data.field.shape == std::vector<int64_t>{2},
               planeMatrix = data.field.shape == std::vector<int64_t>{2, 2};
    addArray(parent, data.field.name, data.field.type,
             std::max(planeVector   ? 3
                      : planeMatrix ? 9
                                    : entries,
                      minComponents),
             [=, &data](int64_t element, std::byte *bytes) {
               const std::byte *values =
                   &data.bytes[(shape ? fromImageOrder(*shape, element) : element) * size];
               std::memcpy(bytes, values, planeMatrix ? size / 2 : size);
               if (planeMatrix)
                 std::memcpy(bytes + size * 3 / 4, values + size / 2, size / 2);
             });
  }

  void write(SharedFile &file) {
    pugi::xml_node appended = root.append_child("AppendedData");
    appended.append_attribute("encoding") = "raw";
    appended.text() = "_";
    const std::string text = toText(document);
    const size_t dataStart = text.rfind('_') + 1;
    file.writeOnce(text.substr(0, dataStart));
    for (const auto &writer : writers)
      writer(file);
    file.writeOnce("\n" + text.substr(dataStart));
  }

  pugi::xml_node dataSet;

private:
  int64_t count, before, wholeCount;
  pugi::xml_document document;
  pugi::xml_node root;
  uint64_t appendedBytes = 0;
  std::vector<std::function<void(SharedFile &)>> writers;
};

bool isImage(const abi::OwnerView &owner) {
  return owner.grid && owner.grid->levelSides.empty() && owner.grid->shape.size() <= 3;
}

void writeImage(SharedFile &file, const abi::Grid &grid, const Snapshot &snapshot) {
  std::array<int64_t, 6> bounds{};
  for (size_t axis = 0; axis < grid.shape.size(); ++axis) {
    bounds[2 * axis] = grid.origin[axis];
    bounds[2 * axis + 1] = grid.origin[axis] + grid.shape[axis] - 1;
  }
  const std::string extent = fmt::format("{}", fmt::join(bounds, " "));
  // One process reorders the cells as it writes them.
  const bool isReordered = !file.ranks.isAlone() && grid.shape.size() > 1;
  const Snapshot reordered = isReordered ? toImageOrder(file.ranks, grid.shape, snapshot) : Snapshot();
  const Snapshot &cells = isReordered ? reordered : snapshot;
  Document document("ImageData", cells);
  document.dataSet.append_attribute("WholeExtent") = extent.c_str();
  document.dataSet.append_attribute("Origin") = "0 0 0";
  document.dataSet.append_attribute("Spacing") =
      fmt::format("{} {} {}", grid.spacingAlong(0), grid.spacingAlong(1), grid.spacingAlong(2)).c_str();
  pugi::xml_node piece = document.dataSet.append_child("Piece");
  piece.append_attribute("Extent") = extent.c_str();
  const pugi::xml_node values = piece.append_child("PointData");
  for (const FieldData &data : cells.fields)
    document.addField(values, data, 1, isReordered ? nullptr : &grid.shape);
  document.write(file);
}

void addCells(Document &document, pugi::xml_node points, pugi::xml_node values, const abi::Grid &grid,
              const Snapshot &snapshot) {
  const int64_t rank = std::ssize(grid.origin);
  const auto index = [&grid, &snapshot, rank](int64_t cell, int64_t axis) {
    return axis < rank ? static_cast<int32_t>(cellIndex(grid, snapshot, cell, axis)) : 0;
  };
  document.addComputed(points, "Points", 3, [=, &grid](int64_t cell, int64_t axis) {
    return index(cell, axis) * grid.spacingAlong(axis);
  });
  document.addComputed(values, "index", rank, index);
  for (const FieldData &data : snapshot.fields)
    document.addField(values, data);
}

void addParticles(Document &document, pugi::xml_node points, pugi::xml_node values, const abi::Record &record,
                  const Snapshot &snapshot) {
  document.addIntegers(values, "id", record.idType(),
                       [&](int64_t particle) { return snapshot.indices[particle]; });
  const FieldData *position = nullptr;
  for (const FieldData &data : snapshot.fields) {
    if (isPosition(record, data.field))
      position = &data;
    else
      document.addField(values, data);
  }
  if (position && (position->field.type == Scalar::F32 || position->field.type == Scalar::F64))
    return document.addField(points, *position, 3);
  const int64_t axes = position ? entryCount(position->field) : 1;
  document.addComputed(points, "Points", 3, [=, &snapshot](int64_t particle, int64_t axis) -> double {
    if (axis >= axes)
      return 0;
    return position ? entryAt(*position, particle * axes + axis) : double(snapshot.indices[particle]);
  });
}

void writePoints(SharedFile &file, const abi::OwnerView &owner, const Snapshot &snapshot) {
  Document document("PolyData", snapshot);
  pugi::xml_node piece = document.dataSet.append_child("Piece");
  piece.append_attribute("NumberOfPoints") = snapshot.wholeCount();
  piece.append_attribute("NumberOfVerts") = snapshot.wholeCount();
  const pugi::xml_node points = piece.append_child("Points"), values = piece.append_child("PointData");
  if (owner.grid)
    addCells(document, points, values, *owner.grid, snapshot);
  else
    addParticles(document, points, values, *owner.record, snapshot);
  // ParaView shows only the points that belong to a cell.
  const pugi::xml_node vertices = piece.append_child("Verts");
  const Scalar type = std::in_range<int32_t>(snapshot.wholeCount()) ? Scalar::I32 : Scalar::I64;
  document.addIntegers(vertices, "connectivity", type,
                       [&](int64_t point) { return snapshot.before + point; });
  document.addIntegers(vertices, "offsets", type, [&](int64_t point) { return snapshot.before + point + 1; });
  document.write(file);
}

} // namespace

const char *vtkExtension(const abi::OwnerView &owner) { return isImage(owner) ? ".vti" : ".vtp"; }

void writeVtk(SharedFile &file, const abi::OwnerView &owner, const Snapshot &snapshot) {
  if (isImage(owner))
    writeImage(file, *owner.grid, snapshot);
  else
    writePoints(file, owner, snapshot);
}

} // namespace mote::io
