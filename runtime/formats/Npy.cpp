#include "runtime/formats/Npy.h"

#include "runtime/formats/Text.h"

#include <algorithm>
#include <bit>

namespace mote::io {
namespace {

using Kind = NumberType::Kind;

constexpr size_t kMaxHeaderBytes = 1 << 20, kMaxAxes = 32, kAlignment = 64;
constexpr int kMaxNesting = 16;

/// A Python literal. A dictionary's keys and values alternate in `items`.
struct Literal {
  std::string_view text;
  std::vector<Literal> items;
  bool isGroup = false;
};

Literal takeLiteral(std::string_view &text, int depth = 0) {
  text = trim(text);
  if (text.empty() || depth > kMaxNesting)
    refuse("the array's header is cut short, or nested too deeply");
  if (const size_t bracket = std::string_view("([{").find(text[0]); bracket != text.npos) {
    Literal group{.isGroup = true};
    for (text = trim(text.substr(1)); !text.starts_with(")]}"[bracket]); text = trim(text)) {
      group.items.push_back(takeLiteral(text, depth + 1));
      text = trim(text);
      text.remove_prefix(text.starts_with(',') || text.starts_with(':'));
    }
    text.remove_prefix(1);
    return group;
  }
  const bool quoted = text[0] == '\'' || text[0] == '"';
  const size_t end = quoted ? text.find(text[0], 1) : text.find_first_of(",:)]} ");
  if (end == text.npos || end == 0)
    refuse("the array's header is damaged at {}", excerpt(text));
  const Literal word{text.substr(quoted, end - quoted)};
  text.remove_prefix(end + quoted);
  return word;
}

const Literal &valueOf(const Literal &dictionary, std::string_view key) {
  for (size_t item = 0; item + 1 < dictionary.items.size(); item += 2)
    if (dictionary.items[item].text == key)
      return dictionary.items[item + 1];
  refuse("the array's header lacks `{}`", key);
}

std::vector<int64_t> parseShape(const Literal &tuple) {
  if (!tuple.isGroup || tuple.items.size() > kMaxAxes)
    refuse("the array's shape is not a tuple of at most {} sizes", kMaxAxes);
  std::vector<int64_t> shape;
  for (const Literal &item : tuple.items) {
    // Python 2 put an L after long integers.
    const auto side = parseCount(item.text.substr(0, item.text.find('L')));
    if (!side)
      refuse("{} in the array's shape is not a size", excerpt(item.text));
    shape.push_back(*side);
  }
  return shape;
}

/// Sides of zero aside, no product of a shape's sides overflows once this has passed.
int64_t bytesOf(int64_t itemBytes, std::span<const int64_t> shape) {
  constexpr int64_t kMaxBytes = int64_t{1} << 44;
  int64_t bytes = std::max<int64_t>(itemBytes, 1);
  for (const int64_t side : shape)
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(side, 1), &bytes) || bytes > kMaxBytes)
      refuse("an array of shape {} is larger than any file", shapeText(shape));
  return itemBytes == 0 || std::ranges::count(shape, 0) ? 0 : bytes;
}

/// Reads a type such as `<f4`, and gives its size.
int64_t parseType(std::string_view name, NpyHeader::Member &member, NpyHeader &header) {
  member.typeName = name;
  const bool bigEndian = name.starts_with('>');
  name.remove_prefix(name.find_first_of("<>|=") == 0);
  if (name.starts_with('O')) {
    header.pickled = true;
    return 0;
  }
  const auto size = name.empty() ? std::nullopt : parseCount(name.substr(1, name.find('[') - 1));
  if (!size || *size > std::numeric_limits<int32_t>::max())
    refuse("{} is not a NumPy type", excerpt(member.typeName));
  const auto kind = static_cast<Kind>(name[0]);
  const bool isInteger = kind == Kind::Bool || kind == Kind::Signed || kind == Kind::Unsigned;
  if (std::has_single_bit<uint64_t>(*size) &&
      (isInteger ? *size <= 8 : kind == Kind::Float && *size >= 2 && *size <= 16))
    member.type = {kind, static_cast<int>(*size), bigEndian};
  return name[0] == 'U' ? 4 * *size : *size;
}

/// Reads a list of (name, type) or (name, type, shape), and gives an item's size.
int64_t parseStructure(const Literal &list, std::vector<NpyHeader::Member> &members, NpyHeader &header) {
  int64_t offset = 0;
  for (const Literal &field : list.items) {
    if (field.items.size() < 2)
      refuse("a field in the array's header has no type");
    const Literal &name = field.items[0], &type = field.items[1];
    NpyHeader::Member member{.name = std::string(name.items.empty() ? name.text : name.items.back().text),
                             .typeName = "structure",
                             .offset = offset};
    if (field.items.size() > 2)
      member.shape = parseShape(field.items[2]);
    std::vector<NpyHeader::Member> nested;
    offset +=
        bytesOf(type.isGroup ? parseStructure(type, nested, header) : parseType(type.text, member, header),
                member.shape);
    members.push_back(std::move(member));
  }
  return offset;
}

size_t dictionaryOffset(std::string_view prefix) { return prefix[kNpyMagic.size()] == 1 ? 10 : 12; }

} // namespace

size_t npyHeaderBytes(std::string_view prefix) {
  if (!prefix.starts_with(kNpyMagic) || prefix.size() < kNpyPrefixBytes)
    refuse("it does not start as a NumPy array does");
  const size_t offset = dictionaryOffset(prefix);
  const size_t length =
      offset == 10 ? runtime::load<uint16_t>(&prefix[8]) : runtime::load<uint32_t>(&prefix[8]);
  if (length > kMaxHeaderBytes)
    refuse("the array's header has {} bytes, and the limit is {}", length, kMaxHeaderBytes);
  return offset + length;
}

NpyHeader parseNpyHeader(std::string_view bytes) {
  NpyHeader header{.dataOffset = static_cast<int64_t>(npyHeaderBytes(bytes))};
  if (header.dataOffset > std::ssize(bytes))
    refuse("the array's header is cut short");
  std::string_view text = bytes.substr(0, header.dataOffset).substr(dictionaryOffset(bytes));
  const Literal dictionary = takeLiteral(text);
  const Literal &type = valueOf(dictionary, "descr");
  header.structured = type.isGroup;
  header.itemBytes = type.isGroup ? parseStructure(type, header.members, header)
                                  : parseType(type.text, header.members.emplace_back(), header);
  header.fortranOrder = valueOf(dictionary, "fortran_order").text == "True";
  header.shape = parseShape(valueOf(dictionary, "shape"));
  header.dataBytes = bytesOf(header.itemBytes, header.shape);
  return header;
}

std::string makeNpyHeader(NumberType type, std::span<const int64_t> shape) {
  constexpr size_t kPrefixBytes = 10;
  std::string text =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': {}, }}", type.bytes == 1 ? '|' : '<',
                  static_cast<char>(type.kind), type.bytes, shapeText(shape));
  text.append(kAlignment - 1 - (kPrefixBytes + text.size()) % kAlignment, ' ') += '\n';
  const char versionAndLength[] = {1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  return std::string(kNpyMagic).append(versionAndLength, sizeof(versionAndLength)) + text;
}

} // namespace mote::io
