#include "compiler/frontend/syntax/Parser.h"

#include "compiler/frontend/support/Limits.h"
#include "compiler/frontend/syntax/Literals.h"

namespace mote::frontend {

using enum TokenKind;
using ast::Expression;
using Kind = Expression::Kind;

/// A long chain such as `a + b + ...` deepens the tree without deepening the parser's own recursion.
static void adopt(Expression &parent, Expression operand) {
  if (operand.depth >= limits::kExpressionDepth)
    throw Refusal{Problem(parent.token.where, Diag::NestedTooDeeply, limits::kExpressionDepth)};
  parent.depth = std::max(parent.depth, operand.depth + 1);
  parent.operands.push_back(std::move(operand));
}

static Expression literal(Token token, Expression::Literal value) {
  return {Kind::Literal, token.where, token, {}, std::move(value)};
}

static Precedence tighter(Precedence precedence) { return Precedence(uint8_t(precedence) + 1); }

template <class... Operands>
Expression Parser::node(Kind kind, Location start, Token token, Operands... operands) {
  Expression result{kind, since(start), token};
  (adopt(result, std::move(operands)), ...);
  return result;
}

Expression Parser::wholeExpression() {
  Expression result = expression();
  expect(End);
  return result;
}

Expression Parser::expressions() {
  Expression first = expression();
  if (!at(Comma))
    return first;
  const Location start = first.where;
  Expression result = node(Kind::Tuple, start, peek(), std::move(first));
  while (accept(Comma))
    adopt(result, expression());
  result.where = since(start);
  return result;
}

ast::OptionalExpression Parser::expressionAfter(TokenKind introducer) {
  return accept(introducer) ? std::make_unique<Expression>(expression()) : nullptr;
}

Expression Parser::expression() {
  const Location start = peek().where;
  Expression first = conditional();
  if (!at(DotDot))
    return first;
  const Token dots = take();
  Expression result = node(Kind::Range, start, dots, std::move(first), conditional());
  if (acceptWord("by"))
    adopt(result, conditional());
  result.where = since(start);
  return result;
}

Expression Parser::conditional() {
  const auto nested = nest();
  const Location start = peek().where;
  Expression chosen = binary(Precedence::Or);
  if (!at(If))
    return chosen;
  const Token keyword = take();
  Expression condition = binary(Precedence::Or);
  expect(Else);
  return node(Kind::Conditional, start, keyword, std::move(condition), std::move(chosen), conditional());
}

Expression Parser::binary(Precedence loosest) {
  const Location start = peek().where;
  Expression left = prefixed(loosest);
  while (precedenceOf(peek().kind) >= loosest) {
    const Precedence precedence = precedenceOf(peek().kind);
    if (precedence == Precedence::Comparison) {
      left = node(Kind::Comparison, start, peek(), std::move(left));
      while (precedenceOf(peek().kind) == precedence) {
        const Token link = take();
        adopt(left, node(Kind::Link, link.where, link, binary(tighter(precedence))));
      }
      left.where = since(start);
      continue;
    }
    const auto nested = nest();
    const Token operation = take();
    // `**` groups to the right, and its exponent may have a sign.
    Expression right = binary(precedence == Precedence::Power ? Precedence::Sign : tighter(precedence));
    left = node(Kind::Binary, start, operation, std::move(left), std::move(right));
  }
  return left;
}

Expression Parser::prefixed(Precedence loosest) {
  const bool negates = at(Not) && loosest <= Precedence::Not;
  if (!negates && !at(Minus) && !at(Plus) && !at(Tilde))
    return postfixed();
  const auto nested = nest();
  const Token operation = take();
  return node(Kind::Unary, operation.where, operation, binary(negates ? Precedence::Not : Precedence::Sign));
}

Expression Parser::postfixed() {
  const Location start = peek().where;
  Expression result = primary();
  while (true) {
    if (accept(Dot)) {
      const Token name = expect(Identifier);
      result = node(Kind::Member, start, name, std::move(result));
    } else if (at(LeftParen)) {
      result = node(Kind::Call, start, peek(), std::move(result));
      commaList(take(), RightParen, [&] { adopt(result, argument()); });
    } else if (at(LeftBracket)) {
      result = node(Kind::Index, start, peek(), std::move(result));
      const Token opening = take();
      if (at(RightBracket))
        fail("an index");
      commaList(opening, RightBracket, [&] { adopt(result, subscript()); });
    } else {
      return result;
    }
    result.where = since(start);
  }
}

Expression Parser::subscript() {
  const Token start = peek();
  Expression first =
      at(Colon) ? literal({Number, {start.where.source, start.where.begin, start.where.begin}}, int64_t{0})
                : expression();
  if (!at(Colon))
    return first;
  const Token colon = take();
  Expression slice = node(Kind::Slice, start.where, colon, std::move(first));
  if (!at(Comma) && !at(RightBracket))
    adopt(slice, expression());
  slice.where = since(start.where);
  return slice;
}

Expression Parser::argument() {
  if (!at(Identifier) || peek(1).kind != Assign)
    return expression();
  const Token name = take();
  take();
  return node(Kind::Named, name.where, name, expression());
}

Expression Parser::primary() {
  const Token token = peek();
  if (accept(Number))
    return literal(token, numberValue(token.where));
  if (accept(True) || accept(False))
    return literal(token, token.kind == True);
  if (accept(String))
    return literal(token, unescape(stringContents(token.where)));
  if (accept(FormatString))
    return formatString(token);
  if (accept(Identifier)) {
    file.mentionedNames.insert(token.text());
    return node(Kind::Name, token.where, token);
  }
  if (accept(LeftParen)) {
    Expression result = expressions();
    expectClosing(RightParen, token);
    return result;
  }
  if (!accept(LeftBracket))
    fail("an expression");
  if (at(RightBracket))
    fail("a tensor's first entry");
  Expression result = node(Kind::List, token.where, token);
  commaList(token, RightBracket, [&] { adopt(result, expression()); });
  result.where = since(token.where);
  return result;
}

Expression Parser::formatString(Token token) {
  Expression result = node(Kind::FormatString, token.where, token);
  for (FormatPiece &piece : splitFormatString(stringContents(token.where))) {
    if (!piece.text.empty())
      adopt(result, literal(token, std::move(piece.text)));
    if (!piece.hole)
      continue;
    Expression hole{Kind::Interpolation, *piece.hole, token, {}, std::move(piece.format)};
    adopt(hole, Parser(*piece.hole, diagnostics, file, nesting).wholeExpression());
    adopt(result, std::move(hole));
  }
  return result;
}

} // namespace mote::frontend
