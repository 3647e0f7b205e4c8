// The values of number and string tokens. These functions throw a Problem for a malformed one.
#pragma once

#include "compiler/frontend/syntax/Ast.h"

namespace mote::frontend {

ast::Expression::Literal numberValue(Location token);

/// The text between a string token's quotes.
Location stringContents(Location token);
std::string unescape(Location contents);

/// Text to print, then perhaps `{hole:format}`.
struct FormatPiece {
  std::string text;
  std::optional<Location> hole;
  std::string format;
};
std::vector<FormatPiece> splitFormatString(Location contents);

} // namespace mote::frontend
