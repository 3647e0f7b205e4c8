// The parser's entry points, its view of the tokens, and recovery from errors.
#include "compiler/frontend/syntax/Parser.h"

#include "compiler/frontend/support/Limits.h"

namespace mote::frontend {

using enum TokenKind;

Parser::Parser(Location text, Diagnostics &diagnostics, ast::File &file, unsigned nesting)
    : tokens(tokenize(text, diagnostics)), diagnostics(diagnostics), file(file), nesting(nesting) {}

ast::File Parser::parseSoundParts(const Source &source, Diagnostics &diagnostics) {
  ast::File file;
  Parser parser(Location::allOf(source), diagnostics, file, 0);
  parser.lines(End, [&] { file.declarations.push_back(parser.declaration()); });
  return file;
}

std::optional<ast::File> Parser::parseFile(const Source &source, Diagnostics &diagnostics) {
  const size_t errorsBefore = diagnostics.errorCount();
  ast::File file = parseSoundParts(source, diagnostics);
  if (diagnostics.errorCount() > errorsBefore)
    return std::nullopt;
  return file;
}

std::optional<ast::Expression> Parser::parseExpression(Location text, Diagnostics &diagnostics) {
  ast::File file;
  try {
    return Parser(text, diagnostics, file, 0).wholeExpression();
  } catch (const Problem &problem) {
    diagnostics.report(problem);
    return std::nullopt;
  }
}

bool Parser::atEndOfStatement() const { return at(Newline) || at(Semicolon) || at(RightBrace) || at(End); }

Token Parser::take() { return at(End) ? peek() : tokens[position++]; }

bool Parser::accept(TokenKind kind) {
  const bool found = at(kind);
  position += found;
  return found;
}

bool Parser::acceptWord(llvm::StringRef word) { return atWord(word) && accept(Identifier); }

Token Parser::expect(TokenKind kind) {
  if (!at(kind))
    fail(describe(kind));
  return take();
}

void Parser::expectClosing(TokenKind kind, Token opening) {
  if (accept(kind))
    return;
  const bool onLaterLine = peek().where.line() > tokens[position - 1].where.line();
  if (at(End) || (onLaterLine && !at(Invalid)))
    throw Problem(opening.where, Diag::Unclosed, opening.text());
  fail(describe(kind));
}

void Parser::fail(llvm::StringRef expected) const {
  if (at(Invalid))
    throw Problem::alreadyReported();
  const std::string found = at(Identifier) ? fmt::format("`{}`", peek().text()) : describe(peek().kind).str();
  throw Problem(peek().where, Diag::Expected, expected, found);
}

llvm::SaveAndRestore<unsigned> Parser::nest() {
  if (nesting >= limits::kNesting)
    throw Refusal{Problem(peek().where, Diag::NestedTooDeeply, limits::kNesting)};
  return {nesting, nesting + 1};
}

void Parser::lines(TokenKind last, llvm::function_ref<void()> item) {
  while (!at(last) && !at(End)) {
    if (accept(Newline) || accept(Semicolon))
      continue;
    const size_t start = position;
    try {
      item();
      // A closing brace ends a statement as well as a newline does.
      if (!atEndOfStatement() && tokens[position - 1].kind != RightBrace)
        fail(describe(Newline));
    } catch (const Problem &problem) {
      diagnostics.report(problem);
      if (diagnostics.errorCount() > limits::kReportedErrors)
        throw Refusal{Problem::alreadyReported()};
      skipStatement(start);
    }
  }
}

void Parser::linesInBraces(llvm::function_ref<void()> item) {
  const auto nested = nest();
  if (at(Newline) && peek(1).kind == LeftBrace)
    take();
  const Token opening = expect(LeftBrace);
  const size_t errorsBefore = diagnostics.errorCount();
  lines(RightBrace, item);
  // An earlier error, such as an unterminated string, may have hidden the brace.
  if (at(End) && (diagnostics.errorCount() > errorsBefore ||
                  llvm::any_of(tokens, [](const Token &token) { return token.kind == Invalid; })))
    throw Problem::alreadyReported();
  expectClosing(RightBrace, opening);
}

void Parser::commaList(Token opening, TokenKind closing, llvm::function_ref<void()> item) {
  while (!at(closing)) {
    item();
    if (!accept(Comma))
      break;
  }
  expectClosing(closing, opening);
}

/// Skips to the end of the statement that began at `start`, with any blocks that it has.
void Parser::skipStatement(size_t start) {
  if (position == start && !at(LeftBrace))
    take();
  for (unsigned depth = 0; !at(End); take()) {
    if (depth == 0 && (atEndOfStatement() || at(Let) || at(Var) || at(Const)))
      return;
    depth += at(LeftBrace);
    depth -= at(RightBrace);
  }
}

} // namespace mote::frontend
