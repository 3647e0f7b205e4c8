// Source text, and places in it.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace mote::frontend {

inline constexpr llvm::StringLiteral kByteOrderMark = "\xEF\xBB\xBF";

/// Whether the byte is a later one of a character in UTF-8.
inline bool continuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

struct Source {
  /// Drops a byte-order mark and turns every line ending into `\n`.
  Source(std::string name, llvm::StringRef contents);

  /// Counts from 1, and has no line ending.
  llvm::StringRef line(size_t number) const {
    return llvm::StringRef(text).substr(lineStarts[number - 1]).split('\n').first;
  }

  std::string name;
  std::string text;
  std::vector<uint32_t> lineStarts;
};

/// A span of bytes, or nowhere if `source` is null. Lines and columns count from 1; columns count bytes.
struct Location {
  static Location allOf(const Source &source) { return {&source, 0, uint32_t(source.text.size())}; }

  llvm::StringRef text() const { return llvm::StringRef(source->text).slice(begin, end); }
  unsigned line() const;
  unsigned column() const { return begin - source->lineStarts[line() - 1] + 1; }
  Location through(Location last) const { return {source, begin, last.end}; }
  /// The first character after this span that is not blank.
  Location following() const;
  bool operator==(const Location &) const = default;

  const Source *source = nullptr;
  uint32_t begin = 0;
  uint32_t end = 0;
};

/// Names a file the same by whatever path or link it is reached, even before it is first saved.
std::string identityOf(const std::string &path);

/// Throws a Problem, placed at `requester`, if the file cannot be read.
Source readSource(const std::string &path, Location requester);
/// Throws a Problem if the text is too long.
Source sourceFromText(const std::string &name, llvm::StringRef text);

} // namespace mote::frontend
