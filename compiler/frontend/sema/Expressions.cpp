// Names, operators and constants.
#include "compiler/frontend/sema/Builtins.h"

#include "compiler/frontend/sema/Evaluator.h"

namespace mote::frontend {

using ast::Expression;

/// A copy may be kept, so the limit on steps is also what bounds the checker's memory.
static constexpr size_t kBytesPerStep = sizeof(Operand);

Operator operatorOf(TokenKind kind) {
  static constexpr std::pair<TokenKind, Operator> kOperators[] = {
      {TokenKind::Plus, Operator::Add},
      {TokenKind::PlusAssign, Operator::Add},
      {TokenKind::Minus, Operator::Subtract},
      {TokenKind::MinusAssign, Operator::Subtract},
      {TokenKind::Star, Operator::Multiply},
      {TokenKind::StarAssign, Operator::Multiply},
      {TokenKind::Slash, Operator::Divide},
      {TokenKind::SlashAssign, Operator::Divide},
      {TokenKind::SlashSlash, Operator::FloorDivide},
      {TokenKind::SlashSlashAssign, Operator::FloorDivide},
      {TokenKind::Percent, Operator::Modulo},
      {TokenKind::PercentAssign, Operator::Modulo},
      {TokenKind::StarStar, Operator::Power},
      {TokenKind::MinAssign, Operator::Min},
      {TokenKind::MaxAssign, Operator::Max},
      {TokenKind::And, Operator::And},
      {TokenKind::Ampersand, Operator::And},
      {TokenKind::AmpersandAssign, Operator::And},
      {TokenKind::Or, Operator::Or},
      {TokenKind::Pipe, Operator::Or},
      {TokenKind::PipeAssign, Operator::Or},
      {TokenKind::Caret, Operator::Xor},
      {TokenKind::CaretAssign, Operator::Xor},
      {TokenKind::ShiftLeft, Operator::ShiftLeft},
      {TokenKind::ShiftLeftAssign, Operator::ShiftLeft},
      {TokenKind::ShiftRight, Operator::ShiftRight},
      {TokenKind::ShiftRightAssign, Operator::ShiftRight},
      {TokenKind::Equal, Operator::Equal},
      {TokenKind::NotEqual, Operator::NotEqual},
      {TokenKind::Less, Operator::Less},
      {TokenKind::LessEqual, Operator::LessEqual},
      {TokenKind::Greater, Operator::Greater},
      {TokenKind::GreaterEqual, Operator::GreaterEqual},
  };
  return llvm::find_if(kOperators, [&](const auto &entry) { return entry.first == kind; })->second;
}

void Elaborator::expected(const Expression &expression, llvm::StringRef what, const Value &found) {
  throw Problem(expression.where, Diag::Expected, what, describe(found));
}

Value Elaborator::read(Value value) {
  if (const auto *place = value.as<Place>())
    return place->read(builder);
  if (const auto *formula = value.as<Formula>())
    return workOut(*formula);
  return value;
}

Value Elaborator::value(const Expression &expression) {
  const auto place = builder.at(expression.where);
  return read(reference(expression));
}

Tensor Elaborator::tensor(const Expression &expression) {
  Value found = value(expression);
  if (!found.as<Tensor>())
    expected(expression, "a number or tensor", found);
  return std::move(*found.as<Tensor>());
}

Tensor Elaborator::booleans(const Expression &expression) {
  Value found = value(expression);
  if (!found.as<Tensor>() || found.as<Tensor>()->type() != Type::Bool)
    expected(expression, "`bool`", found);
  return std::move(*found.as<Tensor>());
}

Operand Elaborator::condition(const Expression &expression) {
  const Tensor flags = booleans(expression);
  if (!flags.isScalar())
    throw Problem(expression.where, Diag::Expected, "`bool`", describe(flags))
        .note(expression.where, Diag::UseAnyOrAll);
  return flags.entries.front();
}

static void collectScalars(Value &value, std::vector<Operand *> &scalars, Location where) {
  if (value.as<Element>() || value.as<Search>())
    throw Problem(where, Diag::NotConstant);
  const auto collect = [&](Tensor &tensor) {
    llvm::append_range(scalars, llvm::make_pointer_range(tensor.entries));
  };
  if (auto *tensor = value.as<Tensor>())
    collect(*tensor);
  if (auto *box = value.as<Box>()) {
    collect(box->low);
    collect(box->high);
  }
  if (auto *tuple = value.as<Tuple>())
    for (Value &part : tuple->parts)
      collectScalars(part, scalars, where);
}

Value Elaborator::constant(const Expression &expression) {
  Block statements;
  const llvm::SaveAndRestore<ParallelLoop *> serial(parallel, nullptr);
  const auto restore = builder.saveCursor();
  builder.cursor.block = &statements;
  builder.cursor.where = expression.where;
  builder.cursor.real = Type::F64;
  builder.cursor.inConstant = true;

  Value result = value(expression);
  if (result.as<Nothing>())
    expected(expression, "a value", result);
  std::vector<Operand *> scalars;
  collectScalars(result, scalars, expression.where);
  builder.settleRemaining(statements);
  evaluate(builder, statements, scalars);
  for (Operand *scalar : scalars)
    if (scalar->type() != Type::Bool)
      scalar->constant.type = isFloat(scalar->type()) ? Type::AnyFloat : Type::AnyInt;
  return result;
}

int64_t requireInRange(Constant value, Location where, llvm::StringRef what, Interval allowed) {
  if (value.wrapped)
    throw Problem(where, Diag::SizeOverflows, what);
  if (value.integer < allowed.low || value.integer > allowed.high)
    throw Problem(where, Diag::OutOfRange, what, allowed.low, allowed.high, value.integer);
  return value.integer;
}

int64_t Elaborator::constantInteger(const Expression &expression, llvm::StringRef what, Interval allowed) {
  const Value found = constant(expression);
  const auto *number = found.as<Tensor>();
  if (!number || !number->isScalar() || !isInteger(number->type()))
    expected(expression, "an integer", found);
  return requireInRange(number->entries.front().constant, expression.where, what, allowed);
}

/// In compile-time steps, so that a large value in a much-inlined `fn` cannot stall the compiler.
static size_t costOfCopying(const Value &value) {
  if (const auto *tuple = value.as<Tuple>())
    return llvm::sum_of(llvm::map_range(tuple->parts, costOfCopying), tuple->parts.size());
  if (const auto *text = value.as<std::string>())
    return text->size() / kBytesPerStep;
  if (const auto *box = value.as<Box>())
    return box->low.entries.size() + box->high.entries.size();
  if (const auto *place = value.as<Place>())
    return place->heldEntries();
  return value.as<Tensor>() ? value.as<Tensor>()->entries.size() - 1 : 0;
}

Value Elaborator::mention(Location use, Location declaration, const Value &value) {
  observe(use, declaration, value);
  if (value.as<Poison>())
    throw Problem::alreadyReported();
  builder.spend(costOfCopying(value));
  return value;
}

Value Elaborator::lookUp(Location where) {
  const llvm::StringRef name = where.text();
  for (const Names &scope : llvm::reverse(frame->scopes))
    if (const auto found = scope.find(name); found != scope.end())
      return mention(where, found->second.second, found->second.first);
  llvm::StringMap<Entity> &entities = frame->entity->module->entities;
  if (const auto found = entities.find(name); found != entities.end()) {
    const bool isReal = name == "real" && found->second.declaration->kind == ast::Declaration::Kind::Type;
    if (!isReal)
      return mention(where, found->second.declaration->where, resolve(found->second, where));
  }
  if (const std::optional<Value> builtin = findBuiltin(name, builder.cursor.real))
    return mention(where, {}, *builtin);

  if (name == "differentiated")
    return mention(where, {}, Tensor(boolean(program.hasDerivatives)));

  std::vector<llvm::StringRef> known = builtinNames();
  llvm::append_range(known, entities.keys());
  for (const Names &scope : frame->scopes)
    llvm::append_range(known, scope.keys());
  builder.spend(known.size());
  Problem problem(where, Diag::UnknownName, name);
  throw name == "gradient" || name == "tangent" ? problem.note(where, Diag::DeclaresKernel, name)
                                                : problem.suggest(name, known);
}

static Value literalValue(const Expression::Literal &literal) {
  if (const auto *flag = std::get_if<bool>(&literal))
    return Tensor(boolean(*flag));
  if (const auto *whole = std::get_if<int64_t>(&literal))
    return Tensor(integer(*whole));
  if (const auto *number = std::get_if<double>(&literal))
    return Tensor(floating(*number));
  return std::get<std::string>(literal);
}

Value Elaborator::reference(const Expression &expression) {
  const auto place = builder.at(expression.where);
  const auto deeper = descend();
  builder.spend(expression.token.text().size() / kBytesPerStep);
  switch (expression.kind) {
  case Expression::Kind::Literal:
    return literalValue(expression.literal);
  case Expression::Kind::Name:
    return lookUp(expression.token.where);
  case Expression::Kind::Member:
    return member(expression);
  case Expression::Kind::Index:
    return index(expression, /*checksElement=*/true);
  case Expression::Kind::Call:
    return call(expression);
  case Expression::Kind::Unary:
    return unary(expression);
  case Expression::Kind::Binary:
    return binary(expression);
  case Expression::Kind::Comparison:
    return comparison(value(expression.operands.front()), llvm::ArrayRef(expression.operands).drop_front());
  case Expression::Kind::Conditional:
    return conditional(expression);
  case Expression::Kind::List: {
    std::vector<Tensor> rows;
    for (const Expression &row : expression.operands)
      builder.spend(rows.emplace_back(tensor(row)).entries.size());
    return stack(builder, rows);
  }
  case Expression::Kind::Tuple: {
    Tuple tuple;
    for (const Expression &part : expression.operands) {
      const Value &added = tuple.parts.emplace_back(value(part));
      if (added.as<Tuple>() || added.as<Nothing>())
        expected(part, "one value", added);
      builder.spend(added.as<Tensor>() ? added.as<Tensor>()->entries.size() : 0);
    }
    return tuple;
  }
  case Expression::Kind::FormatString:
    throw builder.problem(Diag::Expected, "a value", "an f-string, which only `print` and `assert` take");
  case Expression::Kind::Range:
    throw builder.problem(Diag::Expected, "a value", "a range, which only `for` takes");
  case Expression::Kind::Slice:
    throw builder.problem(Diag::Expected, "an index", "a slice, which only a tensor takes");
  default:
    throw builder.problem(Diag::Expected, "a value", "`name = value`");
  }
}

Tensor Elaborator::unary(const Expression &expression) {
  const Expression &operand = expression.operands.front();
  if (expression.token.kind == TokenKind::Not)
    return apply(builder, Operator::Xor, booleans(operand), Tensor(boolean(true)));
  const Tensor numbers = tensor(operand);
  if (expression.token.kind == TokenKind::Tilde)
    return apply(builder, Operator::Xor, numbers,
                 Tensor(numbers.type() == Type::Bool ? boolean(true) : integer(-1)));
  return expression.token.kind == TokenKind::Minus ? apply(builder, Operator::Negate, numbers) : numbers;
}

Tensor Elaborator::binary(const Expression &expression) {
  const TokenKind kind = expression.token.kind;
  if (kind == TokenKind::And || kind == TokenKind::Or)
    return logical(operatorOf(kind), booleans(expression.operands[0]),
                   [&] { return booleans(expression.operands[1]); });
  const Tensor left = tensor(expression.operands[0]);
  const Tensor right = tensor(expression.operands[1]);
  if (kind == TokenKind::Caret && (isFloat(left.type()) || isFloat(right.type())))
    throw builder.problem(Diag::Expected, "an integer", describe(isFloat(left.type()) ? left : right))
        .note(expression.token.where, Diag::UsePower);
  return kind == TokenKind::At ? matrixProduct(builder, left, right)
                               : apply(builder, operatorOf(kind), left, right);
}

/// Whether the statements can run even when the program would not reach them.
static bool isHarmless(const Block &block) {
  return llvm::all_of(block, [](const Statement *statement) {
    return statement->kind == Statement::Kind::Compute || statement->kind == Statement::Kind::Load;
  });
}

/// `and` or `or`, which short-circuits if both sides are scalars.
Tensor Elaborator::logical(Operator op, const Tensor &left, llvm::function_ref<Tensor()> right) {
  if (!left.isScalar())
    return apply(builder, op, left, right());
  const Operand first = left.entries.front();
  const bool deciding = op == Operator::Or;
  if (first.isConstant())
    return (first.constant.integer != 0) == deciding ? left : right();

  Block undecided;
  const Tensor second = [&] {
    const auto restore = builder.saveCursor();
    builder.enter(undecided);
    return right();
  }();
  if (!second.isScalar() || isHarmless(undecided)) {
    builder.splice(undecided);
    return apply(builder, op, left, second);
  }
  Statement &scope = builder.add(Statement::Kind::Scope);
  Statement &branch = *scope.body.emplace_back(&builder.make(Statement::Kind::If, first));
  Block &decided = deciding ? branch.body : branch.otherwise;
  Block &evaluated = deciding ? branch.otherwise : branch.body;
  evaluated = std::move(undecided);
  const Location where = builder.cursor.where;
  return *join(builder, scope, {{&decided, where, Tensor(boolean(deciding))}, {&evaluated, where, second}})
              .as<Tensor>();
}

Tensor Elaborator::comparison(const Value &left, llvm::ArrayRef<Expression> links) {
  const auto deeper = descend();
  const Expression &link = links.front();
  const Operator op = operatorOf(link.token.kind);
  const Value right = value(link.operands.front());
  const auto compare = [&]() -> Tensor {
    if (left.as<Tensor>() && right.as<Tensor>())
      return apply(builder, op, *left.as<Tensor>(), *right.as<Tensor>());
    if (op != Operator::Equal && op != Operator::NotEqual)
      throw builder.problem(Diag::Expected, "a number or tensor", describe(left.as<Tensor>() ? right : left));
    Operand same = boolean(false);
    if (left.as<std::string>() && right.as<std::string>()) {
      same = boolean(*left.as<std::string>() == *right.as<std::string>());
    } else if (!left.as<Element>() || !right.as<Element>()) {
      expected(link.operands.front(), fmt::format("something to compare with {}", describe(left)), right);
    } else if (left.as<Element>()->owner == right.as<Element>()->owner) {
      const Tensor indices = wrappedIndex(*left.as<Element>());
      same = reduce(builder, Operator::And,
                    apply(builder, Operator::Equal, indices, wrappedIndex(*right.as<Element>())));
    }
    return op == Operator::Equal ? same : builder.logicalNot(same);
  };
  if (links.size() == 1)
    return compare();
  return logical(Operator::And, compare(), [&] { return comparison(right, links.drop_front()); });
}

Value Elaborator::conditional(const Expression &expression) {
  const Operand test = condition(expression.operands[0]);
  if (test.isConstant())
    return reference(expression.operands[test.constant.integer != 0 ? 1 : 2]);
  Statement &scope = builder.add(Statement::Kind::Scope);
  Statement &branch = *scope.body.emplace_back(&builder.make(Statement::Kind::If, test));
  const auto side = [&](Block &block, const Expression &operand) {
    const auto restore = builder.saveCursor();
    builder.enter(block);
    return Arrival{&block, operand.where, value(operand)};
  };
  return join(builder, scope,
              {side(branch.body, expression.operands[1]), side(branch.otherwise, expression.operands[2])});
}

} // namespace mote::frontend
