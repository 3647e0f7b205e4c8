// From text to tokens.
#pragma once

#include "compiler/frontend/support/Diagnostics.h"

namespace mote::frontend {

enum class TokenKind : uint8_t {
#define MOTE_TOKEN(Name, Description) Name,
#include "compiler/frontend/syntax/Tokens.def"
};

/// From loosest to tightest.
enum class Precedence : uint8_t {
  None,
  Assignment,
  Range,
  Or,
  And,
  Not,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Sign,
  Power,
};

struct Token {
  llvm::StringRef text() const { return where.text(); }

  TokenKind kind = TokenKind::Invalid;
  Location where;
};

/// What a diagnostic calls the token.
llvm::StringRef describe(TokenKind kind);
/// `None` unless the token is a binary operator.
Precedence precedenceOf(TokenKind kind);

/// Ends with an `End` token. Keeps only the newlines that end a statement. Text that has been reported as
/// an error becomes an `Invalid` token.
std::vector<Token> tokenize(Location text, Diagnostics &diagnostics);

} // namespace mote::frontend
