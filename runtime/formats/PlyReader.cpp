#include "runtime/formats/Codecs.h"
#include "runtime/formats/SnapshotBuilder.h"
#include "runtime/formats/Text.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mote::io {
namespace {

using Kind = NumberType::Kind;

struct TypeName {
  std::string_view classic, sized;
  NumberType type;
};
constexpr TypeName kTypes[] = {
    {"char", "int8", {Kind::Signed, 1}},    {"uchar", "uint8", {Kind::Unsigned, 1}},
    {"short", "int16", {Kind::Signed, 2}},  {"ushort", "uint16", {Kind::Unsigned, 2}},
    {"int", "int32", {Kind::Signed, 4}},    {"uint", "uint32", {Kind::Unsigned, 4}},
    {"int64", "int64", {Kind::Signed, 8}},  {"uint64", "uint64", {Kind::Unsigned, 8}},
    {"float", "float32", {Kind::Float, 4}}, {"double", "float64", {Kind::Float, 8}}};

struct Property {
  std::string name;
  NumberType type;
  std::optional<NumberType> lengthType; ///< Of a list.
  const Binding *binding = nullptr;
  bool listsCorners = false;
};

struct Element {
  std::string name;
  int64_t count = 0;
  std::vector<Property> properties;
};

class PlyReader {
public:
  PlyReader(std::string_view bytes, const ColumnMap &columnMap, FaceTaker takeFace)
      : columnMap(columnMap), lines(bytes), takeFace(std::move(takeFace)) {}

  runtime::Snapshot read() {
    readHeader();
    body = lines.rest();
    const auto isVertices = [](const Element &element) { return lowercase(element.name) == "vertex"; };
    if (const auto found = std::ranges::count_if(elements, isVertices); found != 1)
      refuse("the header must have one `element vertex`, and has {}", found);
    Element &vertices = *std::ranges::find_if(elements, isVertices);
    bind(vertices);
    vertexCount = vertices.count;
    for (Element &element : elements)
      for (Property &property : element.properties)
        property.listsCorners = takeFace && lowercase(element.name) == "face" &&
                                lowercase(property.name).starts_with("vertex_ind");
    for (const Element &element : elements) {
      checkCount(element);
      if (&element == &vertices) {
        builder->expect(element.count);
        builder->resize(element.count);
      }
      if (&element == &vertices && hasEvenRows(element))
        readShare(element);
      else
        for (int64_t row = 0; row < element.count && !element.properties.empty(); ++row)
          readRow(element, row);
    }
    if (encoding == Encoding::Ascii && lines.next())
      refuse("line {}: there are more rows than the header declares", lines.number());
    if (encoding != Encoding::Ascii && !trim(body).empty())
      refuse("there are {} bytes more than the header declares", body.size());
    return std::move(*builder).finish([](int64_t row) { return fmt::format("vertex {}", row); });
  }

private:
  enum class Encoding : uint8_t { Ascii, LittleEndian, BigEndian };

  void readHeader() {
    if (lowercase(trim(lines.next().value_or(""))) != "ply")
      refuse("line 1: a PLY file starts with `ply`");
    while (auto line = lines.next()) {
      const std::string keyword = lowercase(takeWord(*line));
      try {
        if (keyword == "end_header")
          return;
        readDeclaration(keyword, *line);
      } catch (const FormatError &error) {
        refuse("line {}: {}", lines.number(), error.what());
      }
    }
    refuse("line {}: the file ends before `end_header`", lines.number());
  }

  void readDeclaration(const std::string &keyword, std::string_view line) {
    if (keyword == "format" && !encoding) {
      const std::string name = lowercase(takeWord(line));
      if (name != "ascii" && name != "binary_little_endian" && name != "binary_big_endian")
        refuse("{} is not a PLY format", excerpt(name));
      encoding = name == "ascii"               ? Encoding::Ascii
                 : name == "binary_big_endian" ? Encoding::BigEndian
                                               : Encoding::LittleEndian;
    } else if (keyword == "element" && encoding) {
      const std::string_view name = takeWord(line);
      const auto count = parseCount(trim(line));
      if (!count)
        refuse("{} is not a count", excerpt(trim(line)));
      elements.push_back({std::string(name), *count});
    } else if (keyword == "property" && !elements.empty()) {
      elements.back().properties.push_back(readProperty(line));
    } else if (keyword != "comment" && keyword != "obj_info") {
      refuse("{} does not belong here: a header has `format`, each `element` with its `property` lines, and "
             "`end_header`",
             excerpt(keyword));
    }
  }

  Property readProperty(std::string_view line) const {
    Property property;
    std::string_view word = takeWord(line);
    if (lowercase(word) == "list") {
      property.lengthType = typeNamed(takeWord(line));
      word = takeWord(line);
    }
    property.type = typeNamed(word);
    property.name = trim(line);
    return property;
  }

  NumberType typeNamed(std::string_view word) const {
    const std::string name = lowercase(word);
    for (const auto &[classic, sized, type] : kTypes)
      if (name == classic || name == sized)
        return {type.kind, type.bytes, encoding == Encoding::BigEndian};
    refuse("{} is not a PLY type", excerpt(word));
  }

  void bind(Element &vertices) {
    std::vector<Column> columns;
    for (const Property &property : vertices.properties) {
      if (property.lengthType && columnMap.match({property.name}))
        refuse("property {} is a list, but a field needs a property for each entry", excerpt(property.name));
      columns.push_back({property.name});
    }
    builder.emplace(columnMap, columns);
    builder->requireCellIndices();
    // In PLY, `s` and `t` are texture coordinates.
    for (size_t column = 0; column < columns.size(); ++column)
      if (vertices.properties[column].lengthType || columns[column].name == "s" ||
          columns[column].name == "t")
        builder->leftovers().ruleOut(column);
    for (const Binding &binding : builder->bindings())
      vertices.properties[binding.column].binding = &binding;
  }

  void checkCount(const Element &element) const {
    const bool ascii = encoding == Encoding::Ascii;
    int64_t leastRowBytes = 0;
    for (const Property &property : element.properties)
      leastRowBytes += ascii ? 1 : property.lengthType.value_or(property.type).bytes;
    const int64_t bytesLeft = std::ssize(ascii ? lines.rest() : body);
    if (leastRowBytes > 0 && element.count > bytesLeft / leastRowBytes)
      refuse(
          "the file is cut short: the header declares {} of element {}, but only {} bytes are left for them",
          element.count, excerpt(element.name), bytesLeft);
  }

  bool hasEvenRows(const Element &element) const {
    return encoding != Encoding::Ascii &&
           std::ranges::none_of(element.properties,
                                [](const Property &property) { return property.lengthType.has_value(); });
  }

  void readShare(const Element &vertices) {
    int64_t rowBytes = 0;
    for (const Property &property : vertices.properties)
      rowBytes += property.type.bytes;
    takeBytes(builder->firstRow() * rowBytes);
    for (int64_t row = builder->firstRow(); row < builder->endRow(); ++row)
      readRow(vertices, row);
    takeBytes((vertices.count - builder->endRow()) * rowBytes);
  }

  void readRow(const Element &element, int64_t row) {
    const bool ascii = encoding == Encoding::Ascii;
    std::optional<std::string_view> line;
    if (ascii && !(line = lines.next()))
      refuse("line {}: the file is cut short after {} of {} rows of element {}", lines.number(), row,
             element.count, excerpt(element.name));
    for (const Property &property : element.properties) {
      try {
        if (ascii)
          readText(property, row, *line);
        else
          readBinary(property, row);
      } catch (const FormatError &error) {
        refuse("{}, property {}: {}",
               ascii ? fmt::format("line {}", lines.number())
                     : fmt::format("row {} of element {}", row, excerpt(element.name)),
               excerpt(property.name), error.what());
      }
    }
    if (ascii && !trim(*line).empty())
      refuse("line {}: there are more values than element {} has properties", lines.number(),
             excerpt(element.name));
  }

  void readText(const Property &property, int64_t row, std::string_view &line) {
    const auto takeValue = [&] {
      const std::string_view word = takeWord(line);
      if (word.empty())
        refuse("the value is missing");
      return word;
    };
    const std::string_view word = takeValue();
    if (property.binding && builder->wants(row))
      builder->store(*property.binding, row, word);
    if (!property.lengthType)
      return;
    const auto length = parseCount(word);
    if (!length)
      refuse("{} is not the length of a list", excerpt(word));
    for (int64_t item = 0; item < *length; ++item)
      if (const std::string_view corner = takeValue(); property.listsCorners)
        addCorner(parseDouble(corner).value_or(NAN));
    endList(property);
  }

  void addCorner(double vertex) {
    if (!(vertex >= 0 && vertex < double(vertexCount) && vertex == std::floor(vertex)))
      refuse("{} is not one of the {} vertices, which count from 0", vertex, vertexCount);
    corners.push_back(size_t(vertex));
  }

  void endList(const Property &property) {
    if (property.listsCorners)
      takeFace(corners);
    corners.clear();
  }

  void readBinary(const Property &property, int64_t row) {
    int64_t items = 1;
    if (property.lengthType) {
      const long double length = decodeNumber(takeBytes(property.lengthType->bytes), *property.lengthType);
      if (!(length >= 0 && length <= body.size()))
        refuse("a list of {:.0f} items does not fit in the file", length);
      items = static_cast<int64_t>(length);
    }
    const char *value = takeBytes(items * property.type.bytes);
    if (property.binding && builder->wants(row))
      builder->store(*property.binding, row, value, property.type);
    for (int64_t item = 0; property.listsCorners && item < items; ++item)
      addCorner(double(decodeNumber(value + item * property.type.bytes, property.type)));
    endList(property);
  }

  const char *takeBytes(int64_t count) {
    if (count > std::ssize(body))
      refuse("the file is cut short");
    return std::exchange(body, body.substr(count)).data();
  }

  const ColumnMap &columnMap;
  Lines lines;
  FaceTaker takeFace;
  int64_t vertexCount = 0;
  std::vector<size_t> corners;
  std::string_view body; ///< What is left of binary data.
  std::optional<Encoding> encoding;
  std::vector<Element> elements;
  std::optional<SnapshotBuilder> builder;
};

} // namespace

runtime::Snapshot readPly(std::string_view bytes, const ColumnMap &columnMap) {
  return PlyReader(bytes, columnMap, {}).read();
}

runtime::Snapshot readPlyWithFaces(std::string_view bytes, const ColumnMap &columnMap, FaceTaker takeFace) {
  return PlyReader(bytes, columnMap, std::move(takeFace)).read();
}

} // namespace mote::io
