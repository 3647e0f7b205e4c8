#include "compiler/frontend/syntax/Lexer.h"

#include "compiler/frontend/support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

using llvm::StringRef;

namespace mote::frontend {
namespace {

struct TokenInfo {
  llvm::StringLiteral description;
  llvm::StringLiteral spelling = "";
  Precedence precedence = Precedence::None;
};

constexpr TokenInfo kTokens[] = {
#define MOTE_TOKEN(Name, Description) {Description},
#define MOTE_FIXED(Name, Spelling) {"`" Spelling "`", Spelling},
#define MOTE_INFIX(Name, Spelling, Level) {"`" Spelling "`", Spelling, Precedence::Level},
#include "compiler/frontend/syntax/Tokens.def"
};

bool isWordCharacter(char character) { return llvm::isAlnum(character) || character == '_'; }
bool isQuote(char character) { return character == '"' || character == '\''; }

/// The keyword or symbol with the longest spelling that starts `text`, and that spelling's length.
std::pair<TokenKind, size_t> longestFixedToken(StringRef text) {
  std::pair<TokenKind, size_t> best{TokenKind::Invalid, 0};
  for (const auto [kind, info] : llvm::enumerate(kTokens))
    if (info.spelling.size() > best.second && info.spelling[0] == text[0] && text.starts_with(info.spelling))
      best = {TokenKind(kind), info.spelling.size()};
  return best;
}

class Lexer {
public:
  Lexer(Location text, Diagnostics &diagnostics) : whole(text), rest(text.text()), diagnostics(diagnostics) {}

  std::vector<Token> run() {
    while (!(rest = rest.ltrim(" \t\f")).empty()) {
      if (rest.front() == '#')
        rest = rest.drop_until([](char character) { return character == '\n'; });
      else
        add(next());
    }
    tokens.push_back(take(TokenKind::End, 0));
    return std::move(tokens);
  }

private:
  char at(size_t offset) const { return offset < rest.size() ? rest[offset] : '\0'; }

  Token take(TokenKind kind, size_t length) {
    const uint32_t begin = whole.end - rest.size();
    rest = rest.drop_front(length);
    return {kind, {whole.source, begin, uint32_t(begin + length)}};
  }

  template <class... Arguments>
  Token invalid(size_t length, Diag diag, const Arguments &...arguments) {
    const Token token = take(TokenKind::Invalid, length);
    diagnostics.report(Problem(token.where, diag, arguments...));
    return token;
  }

  Token next() {
    if (at(0) == '\n')
      return take(TokenKind::Newline, 1);
    if (isQuote(at(0)))
      return string(TokenKind::String, 0);
    if (at(0) == 'f' && isQuote(at(1)))
      return string(TokenKind::FormatString, 1);
    if (llvm::isDigit(at(0)) || (at(0) == '.' && llvm::isDigit(at(1))))
      return number();
    if (isWordCharacter(at(0))) {
      const StringRef word = rest.take_while(isWordCharacter);
      if (word.size() > limits::kNameLength)
        return invalid(word.size(), Diag::TooMany, "a name", limits::kNameLength, "characters");
      const auto [keyword, length] = longestFixedToken(word);
      return take(length == word.size() ? keyword : TokenKind::Identifier, word.size());
    }
    for (const auto &[symbol, word] : {std::pair{"&&", "and"}, {"||", "or"}})
      if (rest.starts_with(symbol))
        return invalid(2, Diag::UseWordOperator, word, symbol);
    if (const auto [kind, length] = longestFixedToken(rest); length > 0)
      return take(kind, length);
    return at(0) == '!' ? invalid(1, Diag::UseWordOperator, "not", "!") : stray();
  }

  /// A run of characters outside ASCII is one error, named by its first.
  Token stray() {
    const size_t length =
        std::max<size_t>(1, rest.take_until([](char byte) { return llvm::isASCII(byte); }).size());
    if (llvm::isPrint(at(0)))
      return invalid(length, Diag::UnexpectedCharacter, fmt::format("`{}`", at(0)));
    const llvm::UTF8 *bytes = rest.bytes_begin();
    llvm::UTF32 code = 0;
    if (llvm::convertUTF8Sequence(&bytes, rest.bytes_end(), &code, llvm::strictConversion) !=
        llvm::conversionOK)
      return invalid(length, Diag::UnexpectedCharacter, "that is not UTF-8");
    return invalid(length, Diag::UnexpectedCharacter, fmt::format("U+{:04X}", code));
  }

  /// Takes all that looks like one number, so that `1x2` is one error. `1..2` is a range.
  Token number() {
    const bool isHexadecimal = rest.starts_with_insensitive("0x");
    size_t length = 1;
    const auto continues = [&](char character) {
      if (character == '+' || character == '-')
        return !isHexadecimal && llvm::toLower(at(length - 1)) == 'e';
      return isWordCharacter(character) || (character == '.' && at(length + 1) != '.');
    };
    while (continues(at(length)))
      ++length;
    return take(TokenKind::Number, length);
  }

  Token string(TokenKind kind, size_t quote) {
    size_t length = quote + 1;
    for (bool escaped = false; length < rest.size() && at(length) != '\n'; ++length) {
      if (!escaped && at(length) == at(quote)) {
        const llvm::UTF8 *bytes = rest.bytes_begin();
        const bool isText =
            llvm::isLegalUTF8String(&bytes, bytes + length) && !rest.take_front(length).contains('\0');
        return isText ? take(kind, length + 1) : invalid(length + 1, Diag::StringNotUtf8);
      }
      escaped = !escaped && at(length) == '\\';
    }
    // The string may have swallowed closing brackets.
    openBrackets = 0;
    return invalid(length, Diag::UnterminatedString);
  }

  bool lastIs(TokenKind kind) const { return !tokens.empty() && tokens.back().kind == kind; }

  void add(Token token) {
    switch (token.kind) {
    case TokenKind::Newline:
      if (openBrackets > 0 || tokens.empty() || lastIs(TokenKind::Newline) ||
          precedenceOf(tokens.back().kind) != Precedence::None)
        return;
      break;
    case TokenKind::Else:
      if (lastIs(TokenKind::Newline))
        tokens.pop_back();
      break;
    case TokenKind::LeftParen:
    case TokenKind::LeftBracket:
      ++openBrackets;
      break;
    case TokenKind::RightParen:
    case TokenKind::RightBracket:
      openBrackets -= openBrackets > 0;
      break;
    // These never appear in brackets, so an unclosed one does not swallow the rest of the file.
    case TokenKind::LeftBrace:
    case TokenKind::RightBrace:
    case TokenKind::Let:
    case TokenKind::Var:
    case TokenKind::Const:
      openBrackets = 0;
      break;
    default:
      break;
    }
    tokens.push_back(token);
  }

  Location whole;
  StringRef rest;
  Diagnostics &diagnostics;
  std::vector<Token> tokens;
  unsigned openBrackets = 0;
};

} // namespace

StringRef describe(TokenKind kind) { return kTokens[size_t(kind)].description; }
Precedence precedenceOf(TokenKind kind) { return kTokens[size_t(kind)].precedence; }

std::vector<Token> tokenize(Location text, Diagnostics &diagnostics) {
  return Lexer(text, diagnostics).run();
}

} // namespace mote::frontend
