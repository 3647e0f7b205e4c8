#include "tools/lsp/Positions.h"

#include "llvm/Support/ConvertUTF.h"

namespace mote::lsp {

using llvm::StringRef;

/// A character's units are counted at its first byte. One of four bytes is a surrogate pair.
static int unitsOf(char byte) {
  if (frontend::continuesCharacter(byte))
    return 0;
  return llvm::getNumBytesForUTF8(byte) == 4 ? 2 : 1;
}

static int firstColumn(int line, StringRef editorsText) {
  return line == 0 && editorsText.starts_with(frontend::kByteOrderMark) ? 1 : 0;
}

static llvm::lsp::Position startOf(frontend::Location where, StringRef editorsText) {
  const int line = int(where.line()) - 1;
  const StringRef before = StringRef(where.source->text).slice(where.source->lineStarts[line], where.begin);
  return {line, llvm::sum_of(llvm::map_range(before, unitsOf), firstColumn(line, editorsText))};
}

llvm::lsp::Range rangeOf(frontend::Location where, StringRef editorsText) {
  return {startOf(where, editorsText), startOf({where.source, where.end, where.end}, editorsText)};
}

uint32_t offsetOf(llvm::lsp::Position position, const frontend::Source &source, StringRef editorsText) {
  if (position.line < 0 || position.line >= std::ssize(source.lineStarts))
    return source.text.size();
  uint32_t offset = source.lineStarts[position.line];
  for (int column = firstColumn(position.line, editorsText);
       offset < source.text.size() && source.text[offset] != '\n'; ++offset) {
    column += unitsOf(source.text[offset]);
    if (column > position.character)
      break;
  }
  return offset;
}

} // namespace mote::lsp
