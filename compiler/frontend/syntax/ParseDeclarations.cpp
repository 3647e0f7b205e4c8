#include "compiler/frontend/syntax/Parser.h"

#include "llvm/Support/Path.h"

namespace mote::frontend {

using enum TokenKind;
using ast::Declaration;
using Kind = Declaration::Kind;

Declaration Parser::declaration() {
  if (acceptWord("param"))
    return valueDeclaration(Kind::Param);
  if (accept(Const))
    return valueDeclaration(Kind::Const);
  if (accept(Var))
    return valueDeclaration(Kind::Var);
  if (accept(Let))
    return valueDeclaration(Kind::Let);
  if (acceptWord("type"))
    return valueDeclaration(Kind::Type);
  if (acceptWord("enum"))
    return enumDeclaration();
  if (acceptWord("particles"))
    return ownerDeclaration(Kind::Particles);
  if (acceptWord("grid"))
    return ownerDeclaration(Kind::Grid);
  if (acceptWord("kernel"))
    return functionDeclaration(Kind::Kernel);
  if (accept(Fn))
    return functionDeclaration(Kind::Function);
  if (acceptWord("import"))
    return importDeclaration();
  fail("a declaration such as `kernel`, `fn` or `const`");
}

Declaration Parser::named(Kind kind) {
  const Token name = expect(Identifier);
  return {kind, name.text().str(), name.where};
}

Declaration Parser::valueDeclaration(Kind kind) {
  Declaration result = named(kind);
  if (kind != Kind::Type)
    result.type = expressionAfter(Colon);
  result.value = expressionAfter(Assign);
  if (!result.value && !(kind == Kind::Var && result.type))
    fail(describe(Assign));
  return result;
}

Declaration Parser::enumDeclaration() {
  Declaration result = named(Kind::Enum);
  linesInBraces([&] {
    do
      result.members.push_back({expect(Identifier)});
    while (accept(Comma) && !atEndOfStatement());
  });
  return result;
}

Declaration Parser::ownerDeclaration(Kind kind) {
  Declaration result = named(kind);
  result.options = options();
  linesInBraces([&] {
    do {
      if (at(Identifier) && peek(1).kind != Colon) {
        take();
        fail("`:` and the field's type");
      }
      result.members.push_back(member());
    } while (accept(Comma) && !atEndOfStatement());
  });
  return result;
}

Declaration Parser::functionDeclaration(Kind kind) {
  Declaration result = named(kind);
  if (kind == Kind::Kernel && (result.value = expressionAfter(Assign)))
    return result;
  if (kind == Kind::Function && accept(Dot)) {
    if (!at(Identifier) || (peek().text() != "tangent" && peek().text() != "grad"))
      fail("`tangent` or `grad`");
    result.name += "." + take().text().str();
  }
  commaList(expect(LeftParen), RightParen, [&] { result.members.push_back(member()); });
  if (accept(Arrow))
    result.type = std::make_unique<ast::Expression>(expressions());
  loopsInFunction = 0;
  result.body = block();
  return result;
}

Declaration Parser::importDeclaration() {
  if (!at(Identifier) && !at(String))
    fail("a module's name, or a file's name in quotes");
  Declaration result{Kind::Import, peek().text().str(), peek().where};
  result.value = std::make_unique<ast::Expression>(primary());
  if (const auto *path = std::get_if<std::string>(&result.value->literal))
    result.name = llvm::sys::path::stem(*path);
  result.options = options();
  if (acceptWord("as")) {
    result.where = expect(Identifier).where;
    result.name = result.where.text();
  } else if (result.name.empty() || llvm::StringRef(result.name).contains('.')) {
    fail("`as` and a name for the import");
  }
  return result;
}

ast::Member Parser::member() { return {expect(Identifier), expressionAfter(Colon), expressionAfter(Assign)}; }

std::vector<ast::Expression> Parser::options() {
  std::vector<ast::Expression> result;
  if (at(LeftParen))
    commaList(take(), RightParen, [&] {
      if (!at(Identifier) || peek(1).kind != Assign)
        fail("`name = value`");
      result.push_back(argument());
    });
  return result;
}

} // namespace mote::frontend
