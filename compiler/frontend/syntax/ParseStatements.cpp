#include "compiler/frontend/syntax/Parser.h"

namespace mote::frontend {

using enum TokenKind;
using ast::Statement;
using Kind = Statement::Kind;

static ast::OptionalExpression boxed(ast::Expression expression) {
  return std::make_unique<ast::Expression>(std::move(expression));
}

ast::Block Parser::block() {
  ast::Block result;
  linesInBraces([&] { result.push_back(statement()); });
  return result;
}

Statement Parser::statement() {
  if (at(For) || (atWord("parallel") && peek(1).kind == For))
    return forStatement();
  // A variable may be called `unique`, as in `unique min= x`.
  if (atWord("unique") && peek(1).kind == Identifier && peek(1).text() != "min" && peek(1).text() != "max")
    return uniqueStore();
  switch (peek().kind) {
  case Let:
    return binding(Kind::Let);
  case Var:
    return binding(Kind::Var);
  case Const:
    return binding(Kind::Const);
  case If:
    return ifStatement();
  case While:
    return {.kind = Kind::While, .where = take().where, .value = boxed(expression()), .body = block()};
  case Break:
    return {Kind::Break, take().where};
  case Continue:
    return {Kind::Continue, take().where};
  case Return: {
    Statement result{Kind::Return, take().where};
    if (!atEndOfStatement())
      result.value = boxed(expressions());
    result.where = since(result.where);
    return result;
  }
  default:
    return assignmentOrCall();
  }
}

std::vector<Token> Parser::names() {
  std::vector<Token> result;
  do
    result.push_back(expect(Identifier));
  while (accept(Comma));
  return result;
}

Statement Parser::binding(Kind kind) {
  Statement result{kind, take().where, names()};
  if (result.names.size() == 1)
    result.type = expressionAfter(Colon);
  if (at(Assign) || kind != Kind::Var || !result.type) {
    expect(Assign);
    result.value = boxed(expressions());
  }
  result.where = since(result.where);
  return result;
}

Statement Parser::ifStatement() {
  Statement result{.kind = Kind::If, .where = take().where, .value = boxed(expression()), .body = block()};
  if (!accept(Else))
    return result;
  if (at(If)) {
    const auto nested = nest();
    result.otherwise.push_back(ifStatement());
  } else {
    result.otherwise = block();
  }
  return result;
}

Statement Parser::forStatement() {
  Statement result{Kind::For, peek().where};
  result.markedParallel = acceptWord("parallel");
  result.loopNumber = loopsInFunction++;
  expect(For);
  result.names = names();
  expect(In);
  result.value = boxed(expression());
  result.where = since(result.where);
  result.body = block();
  return result;
}

Statement Parser::uniqueStore() {
  Statement result{
      .kind = Kind::Assign, .where = take().where, .target = boxed(expressions()), .markedUnique = true};
  expect(Assign);
  result.value = boxed(expressions());
  result.where = since(result.where);
  return result;
}

Statement Parser::assignmentOrCall() {
  Statement result{.kind = Kind::Evaluate, .where = peek().where, .value = boxed(expressions())};
  const bool keepsExtreme = (atWord("min") || atWord("max")) && peek(1).kind == Assign;
  if (keepsExtreme || precedenceOf(peek().kind) == Precedence::Assignment) {
    result.kind = Kind::Assign;
    result.assignment = acceptWord("min") ? MinAssign : acceptWord("max") ? MaxAssign : peek().kind;
    take();
    result.target = std::exchange(result.value, boxed(expressions()));
  }
  result.where = since(result.where);
  return result;
}

} // namespace mote::frontend
