#include "compiler/frontend/syntax/Literals.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using llvm::StringRef;

namespace mote::frontend {

ast::Expression::Literal numberValue(Location token) {
  StringRef text = token.text();
  const unsigned radix = text.consume_front_insensitive("0x")   ? 16
                         : text.consume_front_insensitive("0o") ? 8
                         : text.consume_front_insensitive("0b") ? 2
                                                                : 10;
  const auto isDigit = [&](char character) { return llvm::hexDigitValue(character) < radix; };
  std::string digits;
  for (const auto [index, character] : llvm::enumerate(text)) {
    const bool separates = character == '_' && index > 0 && index + 1 < text.size() &&
                           isDigit(text[index - 1]) && isDigit(text[index + 1]);
    if (!separates)
      digits += character;
  }
  if (!digits.empty() && llvm::all_of(digits, isDigit)) {
    int64_t integer = 0;
    if (StringRef(digits).getAsInteger(radix, integer))
      throw Problem(token, Diag::NumberTooLarge, token.text());
    return integer;
  }
  double number = 0;
  if (radix != 10 || StringRef(digits).rtrim("+-").ends_with_insensitive("e") ||
      StringRef(digits).getAsDouble(number))
    throw Problem(token, Diag::MalformedNumber, token.text());
  if (std::isinf(number))
    throw Problem(token, Diag::NumberTooLarge, token.text());
  return number;
}

Location stringContents(Location token) {
  return {token.source, token.begin + (token.text().front() == 'f' ? 2 : 1), token.end - 1};
}

std::string unescape(Location contents) {
  const std::string &source = contents.source->text;
  std::string text;
  for (uint32_t offset = contents.begin; offset < contents.end; ++offset) {
    if (source[offset] != '\\') {
      text += source[offset];
      continue;
    }
    const size_t escape = StringRef("nt\\\"'").find(source[++offset]);
    if (escape == StringRef::npos)
      throw Problem({contents.source, offset - 1, offset + 1}, Diag::UnknownEscape);
    text += "\n\t\\\"'"[escape];
  }
  return text;
}

std::vector<FormatPiece> splitFormatString(Location contents) {
  const StringRef text = contents.text();
  const auto slice = [&](size_t begin, size_t end) {
    return Location{contents.source, uint32_t(contents.begin + begin), uint32_t(contents.begin + end)};
  };
  std::vector<FormatPiece> pieces(1);
  for (size_t start = 0; start < text.size();) {
    const size_t brace = std::min(text.find_first_of("{}", start), text.size());
    pieces.back().text += unescape(slice(start, brace));
    if (brace == text.size())
      break;
    if (brace + 1 < text.size() && text[brace + 1] == text[brace]) {
      pieces.back().text += text[brace];
      start = brace + 2;
      continue;
    }
    const size_t close = text.find_first_of("{}", brace + 1);
    if (text[brace] == '}' || close == StringRef::npos || text[close] == '{')
      throw Problem(slice(brace, brace + 1), Diag::UnmatchedBrace);
    // A colon in brackets belongs to a slice.
    size_t colon = brace;
    for (int depth = 0; colon < close && (text[colon] != ':' || depth > 0); ++colon)
      depth += int(text[colon] == '[') - int(text[colon] == ']');
    pieces.back().hole = slice(brace + 1, colon);
    pieces.back().format = text.slice(colon + 1, close);
    pieces.emplace_back();
    start = close + 1;
  }
  return pieces;
}

} // namespace mote::frontend
