// The header of a .npy file: "\x93NUMPY", two bytes of version, a length, then a Python dictionary.
#pragma once

#include "runtime/formats/Numbers.h"

#include <span>

namespace mote::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  /// A field of a structured array, or the unnamed whole of a plain one's items.
  struct Member {
    std::string name, typeName;
    std::optional<NumberType> type; ///< Unset for text, objects and the like.
    std::vector<int64_t> shape;
    int64_t offset = 0;
  };

  std::vector<Member> members;
  std::vector<int64_t> shape;
  bool structured = false, fortranOrder = false;
  bool pickled = false; ///< It holds Python objects, so its items have no fixed size.
  int64_t itemBytes = 0, dataOffset = 0, dataBytes = 0;
};

/// How many of a file's first bytes tell npyHeaderBytes the answer.
inline constexpr size_t kNpyPrefixBytes = 12;
size_t npyHeaderBytes(std::string_view prefix);
NpyHeader parseNpyHeader(std::string_view bytes);
std::string makeNpyHeader(NumberType type, std::span<const int64_t> shape);

} // namespace mote::io
