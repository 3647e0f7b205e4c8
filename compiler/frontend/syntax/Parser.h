// Recursive descent. After an error the parser skips to the next statement or declaration and goes on.
#pragma once

#include "compiler/frontend/syntax/Ast.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <optional>

namespace mote::frontend {

class Parser {
public:
  /// These give nothing, after reporting why, if the text has errors.
  static std::optional<ast::File> parseFile(const Source &source, Diagnostics &diagnostics);
  static std::optional<ast::Expression> parseExpression(Location text, Diagnostics &diagnostics);
  /// Leaves out each statement or declaration that has an error.
  static ast::File parseSoundParts(const Source &source, Diagnostics &diagnostics);

private:
  Parser(Location text, Diagnostics &diagnostics, ast::File &file, unsigned nesting);

  // Parser.cpp: tokens and recovery
  const Token &peek(size_t ahead = 0) const { return tokens[std::min(position + ahead, tokens.size() - 1)]; }
  bool at(TokenKind kind) const { return peek().kind == kind; }
  bool atWord(llvm::StringRef word) const { return at(TokenKind::Identifier) && peek().text() == word; }
  bool atEndOfStatement() const;
  Token take();
  bool accept(TokenKind kind);
  bool acceptWord(llvm::StringRef word);
  Token expect(TokenKind kind);
  void expectClosing(TokenKind kind, Token opening);
  [[noreturn]] void fail(llvm::StringRef expected) const;
  Location since(Location start) const { return start.through(tokens[position - 1].where); }
  [[nodiscard]] llvm::SaveAndRestore<unsigned> nest();
  /// Parses items that end at a newline or `;`, up to the token `last`.
  void lines(TokenKind last, llvm::function_ref<void()> item);
  void linesInBraces(llvm::function_ref<void()> item);
  /// Parses items between commas, after `opening` and through `closing`.
  void commaList(Token opening, TokenKind closing, llvm::function_ref<void()> item);
  void skipStatement(size_t start);

  // ParseDeclarations.cpp
  ast::Declaration declaration();
  ast::Declaration named(ast::Declaration::Kind kind);
  ast::Declaration valueDeclaration(ast::Declaration::Kind kind);
  ast::Declaration enumDeclaration();
  ast::Declaration ownerDeclaration(ast::Declaration::Kind kind);
  ast::Declaration functionDeclaration(ast::Declaration::Kind kind);
  ast::Declaration importDeclaration();
  ast::Member member();
  std::vector<ast::Expression> options();

  // ParseStatements.cpp
  ast::Block block();
  ast::Statement statement();
  ast::Statement binding(ast::Statement::Kind kind);
  ast::Statement ifStatement();
  ast::Statement forStatement();
  ast::Statement assignmentOrCall();
  ast::Statement uniqueStore();
  std::vector<Token> names();

  // ParseExpressions.cpp
  ast::Expression wholeExpression();
  /// One expression, or a Tuple of several.
  ast::Expression expressions();
  ast::Expression expression();
  /// The expression after `introducer`, if that comes next.
  ast::OptionalExpression expressionAfter(TokenKind introducer);
  ast::Expression conditional();
  ast::Expression binary(Precedence loosest);
  ast::Expression prefixed(Precedence loosest);
  ast::Expression postfixed();
  ast::Expression primary();
  ast::Expression argument();
  ast::Expression subscript();
  ast::Expression formatString(Token token);
  template <class... Operands>
  ast::Expression node(ast::Expression::Kind kind, Location start, Token token, Operands... operands);

  std::vector<Token> tokens;
  size_t position = 0;
  Diagnostics &diagnostics;
  ast::File &file;
  unsigned nesting;
  unsigned loopsInFunction = 0;
};

} // namespace mote::frontend
