// Loops, and what depends on the enclosing parallel loop: random numbers and `near`'s period.
#include "compiler/frontend/sema/Elaborator.h"

#include "compiler/frontend/sema/ParallelRules.h"
#include "compiler/frontend/support/Limits.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/xxhash.h"

namespace mote::frontend {

using ast::Expression;
using Kind = Statement::Kind;
using enum Operator;

/// Adds the Scope if something exits it, or else just its contents.
static void close(Builder &builder, Statement &scope, bool isExited) {
  if (isExited)
    builder.cursor.block->push_back(&scope);
  else
    builder.splice(scope.body);
}

bool Elaborator::loop(const ast::Statement &statement, llvm::function_ref<bool()> open) {
  LoopExits exits{&builder.make(Kind::Scope), &builder.make(Kind::Scope), /*isParallel=*/false};
  const size_t jumps = frame->jumps;
  const size_t returns = frame->returns.size();
  {
    const auto restore = builder.saveCursor();
    frame->scopes.emplace_back();
    frame->loops.push_back(exits);
    const llvm::scope_exit leave([&] {
      exits = frame->loops.back();
      frame->loops.pop_back();
      frame->scopes.pop_back();
    });
    builder.cursor.block = &exits.loop->body;
    frame->loops.back().isParallel = open();
    Block *const inside = std::exchange(builder.cursor.block, &exits.iteration->body);
    block(statement.body);
    builder.cursor.block = inside;
    // A `return` gets its Exit later, in the very block where it stood.
    close(builder, *exits.iteration, frame->loops.back().continues || frame->returns.size() > returns);
  }
  close(builder, *exits.loop, exits.breaks);
  frame->jumps = jumps + (frame->returns.size() - returns);
  return exits.breaks;
}

bool Elaborator::whileLoop(const ast::Statement &statement) {
  Statement &repeat = builder.make(Kind::Repeat);
  const Operand test = [&] {
    const auto restore = builder.saveCursor();
    builder.enter(repeat.body);
    return condition(*statement.value);
  }();
  return loop(statement, [&] {
    builder.cursor.block->push_back(&repeat);
    builder.enter(repeat.body);
    if (!test.isConstant() || test.constant.integer == 0) {
      Statement &branch = builder.add(Kind::If, test);
      builder.cursor.block = &branch.otherwise;
      builder.exit(*frame->loops.back().loop);
      frame->loops.back().breaks = true;
      builder.enter(branch.body);
    }
    return false;
  });
}

void Elaborator::forLoop(const ast::Statement &statement) {
  ParallelLoop candidate{fmt::format("{}.{}", frame->entity->qualifiedName(), statement.loopNumber)};
  const llvm::SaveAndRestore restore(parallel);
  Block whole;
  {
    const llvm::SaveAndRestore inWhole(builder.cursor.block, &whole);
    loop(statement, [&] {
      std::vector<Value> given = openLoop(statement, candidate);
      if (candidate.statement)
        parallel = &candidate;
      if (given.size() == 1 && statement.names.size() > 1)
        given = unpack(read(given.front()), statement.names.size());
      if (given.size() != statement.names.size())
        throw Problem(statement.names.front().where, Diag::LoopNames,
                      "a neighbour and an offset: `for q, d in`");
      for (auto [name, part] : llvm::zip(statement.names, given))
        bind(name.where, std::move(part));
      return candidate.statement != nullptr;
    });
  }
  if (candidate.statement) {
    whole.insert(llvm::find(whole, candidate.statement), candidate.prologue.begin(),
                 candidate.prologue.end());
    checkParallelLoop(*candidate.statement, candidate.element, builder, diagnostics);
  }
  builder.splice(whole);
}

std::vector<Value> Elaborator::openLoop(const ast::Statement &statement, ParallelLoop &candidate) {
  const Expression &visited = *statement.value;
  ParallelLoop *const outermost = parallel ? nullptr : &candidate;
  ParallelLoop *const ifMarked = statement.markedParallel ? outermost : nullptr;
  if (visited.kind == Expression::Kind::Range)
    return {Tensor(openRange(visited, ifMarked))};
  const Value found = value(visited);
  if (const Owner *owner = found.asOwner())
    return {openElements(*owner, outermost)};
  if (const auto *box = found.as<Box>()) {
    if (ifMarked && box->low.entries.size() > limits::kGridRank)
      throw Problem(visited.where, Diag::OutOfRange, "the axes of a parallel box", 1, limits::kGridRank,
                    box->low.entries.size());
    return {Tensor::vectorOf(openBox(box->low.entries, box->high.entries, ifMarked))};
  }
  if (statement.markedParallel)
    expected(visited, "a range or a box after `parallel for`", found);
  if (const auto *search = found.as<Search>()) {
    const auto place = builder.at(visited.where);
    return openSearch(*search);
  }
  const auto *rows = found.as<Tensor>();
  if (!rows || rows->isScalar())
    expected(visited, "a set, grid, range, box, tensor or `near(...)`", found);
  // The row stays a Place, picked at each mention, so that constants take the width of each use.
  Place row(rows->isConstant() ? *rows : withWidth(builder, *rows));
  row.subscriptInRange(openBox({integer(0)}, {integer(rows->shape.front())}, nullptr).front());
  return {row};
}

/// Gives the operands the one width that fits them all.
static void shareWidth(Builder &builder, Operands &operands) {
  operands = withWidth(builder, Tensor::vectorOf(operands)).entries;
}

Operands Elaborator::openBox(const Operands &low, const Operands &high, ParallelLoop *asParallel) {
  const size_t rank = low.size();
  Operands bounds = low;
  bounds.append(high);
  shareWidth(builder, bounds);
  if (asParallel) {
    asParallel->statement = &builder.add(Kind::ParallelBox, bounds);
    builder.enter(asParallel->statement->body);
  }
  Operands counters;
  for (size_t axis = 0; axis < rank; ++axis) {
    const Operand first = bounds[axis];
    const Operand end = bounds[rank + axis];
    Statement &statement = asParallel ? *asParallel->statement : builder.add(Kind::For, {first, end});
    Temporary *counter = builder.define(statement, first.type());
    counters.push_back(counter);
    if (!asParallel) {
      builder.enter(statement.body);
      continue;
    }
    ElementAxis &added = asParallel->element.emplace_back(ElementAxis{counter});
    if (first.isConstant() && end.isConstant()) {
      const bool isEmpty = end.constant.integer <= first.constant.integer;
      added.range = {first.constant.integer, isEmpty ? first.constant.integer : end.constant.integer - 1};
    }
  }
  return counters;
}

/// The length of `first..end by step`, as an `i64`. No part of this can wrap into a wrong answer.
static Operand countSteps(Builder &builder, Operands range) {
  for (Operand &each : range)
    each = builder.widen(each, Type::I64);
  const Operand first = range[0];
  const Operand end = range[1];
  const Operand step = range[2];
  const Operand ascends = builder.apply(Greater, step, integer(0));
  const auto comesBefore = [&](Operand a, Operand b) {
    if (ascends.isConstant())
      return builder.apply(ascends.constant.integer != 0 ? Less : Greater, a, b);
    return builder.select(ascends, builder.apply(Less, a, b), builder.apply(Greater, a, b));
  };
  const auto divide = [&](Operator op, Operand a) { return builder.compute(op, Type::I64, {a, step}); };
  const Operand whole = builder.apply(Subtract, divide(FloorDivide, end), divide(FloorDivide, first));
  const Operand extra = builder.cast(comesBefore(divide(Modulo, first), divide(Modulo, end)), Type::I64);
  const Operand count = builder.apply(Add, whole, extra);
  const Operand capped = builder.select(builder.apply(Less, count, integer(0)), integer(INT64_MAX), count);
  const Operand moves = builder.apply(NotEqual, step, integer(0));
  return builder.select(builder.apply(And, moves, comesBefore(first, end)), capped, integer(0));
}

Operand Elaborator::openRange(const Expression &expression, ParallelLoop *asParallel) {
  Operands range;
  for (const Expression &bound : expression.operands) {
    const Tensor number = tensor(bound);
    if (!number.isScalar() || !isInteger(number.type()))
      expected(bound, "an integer", number);
    range.push_back(number.entries.front());
  }
  if (range.size() == 2 || (range[2].isConstant() && range[2].constant.integer == 1))
    return openBox({range[0]}, {range[1]}, asParallel).front();

  shareWidth(builder, range);
  const Operand step = range[2];
  if (step.isConstant() && step.constant.integer == 0)
    throw Problem(expression.operands[2].where, Diag::ZeroStep);
  builder.check(builder.apply(NotEqual, step, integer(0)), "a range's step cannot be zero");
  Operand count = countSteps(builder, range);
  if (count.isConstant())
    count = integer(count.constant.integer);
  const Operand taken = builder.cast(openBox({integer(0)}, {count}, asParallel).front(), step.type());
  const Operand counter = builder.apply(Add, range[0], builder.apply(Multiply, taken, step));
  // With a step that is not constant, the analysis could not tell that the counter never repeats.
  if (asParallel && !step.isConstant())
    asParallel->element = {{counter.temporary}};
  return counter;
}

Element Elaborator::openElements(const Owner &owner, ParallelLoop *asParallel) {
  Element element{&owner};
  const auto defineIndices = [&](Statement &statement) {
    for (size_t axis = 0; axis < owner.rank(); ++axis)
      element.indices.push_back(builder.define(statement, owner.indexType));
  };
  Operands firsts, ends;
  if (!owner.shape.empty()) {
    firsts = originOf(owner).entries;
    ends = apply(builder, Add, Tensor::vectorOf(firsts), shapeOf(owner)).entries;
  }

  if (asParallel) {
    asParallel->statement = &builder.add(Kind::ParallelElements, owner);
    defineIndices(*asParallel->statement);
    for (const auto [axis, index] : llvm::enumerate(element.indices))
      asParallel->element.push_back(
          {index.temporary,
           ends.empty() || owner.extent
               ? std::nullopt
               : std::optional(Interval{owner.origin[axis], ends[axis].constant.integer - 1})});
    builder.enter(asParallel->statement->body);
  } else if (owner.isGrid() && !owner.isSparse()) {
    element.indices = openBox(firsts, ends, nullptr);
  } else {
    const Operand count = builder.define(builder.add(Kind::Count, owner), Type::I64);
    defineIndices(builder.add(Kind::Nth, owner, openBox({integer(0)}, {count}, nullptr)));
    // A block may reach past the grid, where a boundary would make its padding stand for real cells.
    for (const auto [index, first, end] : llvm::zip(element.indices, firsts, ends))
      builder.enterIf(
          builder.apply(And, builder.apply(GreaterEqual, index, first), builder.apply(Less, index, end)));
    if (owner.isGrid())
      builder.enterIf(builder.define(builder.add(Kind::Exists, owner, element.indices), Type::Bool));
  }
  return element;
}

/// Works out `value` again in the parallel loop's prologue.
Operand Elaborator::hoist(Operand value) {
  llvm::DenseSet<const Statement *> inLoop{parallel->statement};
  llvm::DenseSet<const Variable *> declared;
  for (const Statement &statement : llvm::reverse(program.statements)) {
    if (&statement == parallel->statement)
      break;
    builder.spend(1);
    inLoop.insert(&statement);
    if (statement.kind == Kind::Declare)
      declared.insert(statement.variable);
  }
  const llvm::SaveAndRestore inPrologue(builder.cursor.block, &parallel->prologue);
  const auto copy = [&](const auto &self, Operand operand) -> Operand {
    const Statement *original = operand.isConstant() ? nullptr : operand.temporary->definition;
    if (!inLoop.contains(original))
      return operand;
    const auto deeper = descend();
    if (original->kind == Kind::Load && !original->variable->owner && !declared.contains(original->variable))
      return builder.load(*original->variable, original->entry);
    if (original->kind != Kind::Compute || original->op == Random)
      throw builder.problem(Diag::PeriodVaries);
    Operands operands;
    for (const Operand &each : original->operands)
      operands.push_back(self(self, each));
    return builder.compute(original->op, operand.type(), operands);
  };
  return copy(copy, value);
}

std::vector<Value> Elaborator::openSearch(const Search &search) {
  Operands operands = search.at;
  operands.push_back(search.radius);
  for (const Operand &length : search.period)
    operands.push_back(parallel && !length.isConstant() ? hoist(length) : length);
  const Variable &positions = *search.positions;
  Statement &statement = builder.add(Kind::Near, positions, 0, operands);
  builder.enter(statement.body);
  const Element neighbour{positions.owner, {builder.define(statement, positions.owner->indexType)}};
  return {neighbour, generate(builder, positions.type.shape,
                              [&](int64_t) { return builder.define(statement, positions.type.scalar); })};
}

const Variable &Elaborator::hiddenGlobal(const std::string &name, const TensorType &type) {
  const Variable *&global = hiddenGlobals[name];
  if (!global)
    global = &program.variables.emplace_back(Variable{.kind = Variable::Kind::Global,
                                                      .name = name,
                                                      .where = builder.cursor.where,
                                                      .type = type,
                                                      .hidden = true});
  return *global;
}

/// Adds one to the counter, and gives what it was.
static Operand advance(Builder &builder, const Variable &counter) {
  const Operand count = builder.load(counter);
  builder.add(Kind::Store, counter, 0, builder.apply(Add, count, integer(1)));
  return count;
}

Operand Elaborator::drawRandom() {
  const Operand none = zero(Type::I64);
  // A hyphen keeps the counters' names apart from any of the user's.
  if (!parallel)
    return builder.compute(Random, Type::AnyFloat,
                           {none, none, advance(builder, hiddenGlobal("random-draws"))});

  if (!parallel->draws) {
    const llvm::SaveAndRestore inPrologue(builder.cursor.block, &parallel->prologue);
    const Operand runs = advance(builder, hiddenGlobal("random-runs." + parallel->name));
    const Operand stream = builder.apply(Add, runs, integer(int64_t(llvm::xxh3_64bits(parallel->name))));
    const Variable &count = program.variables.emplace_back(
        Variable{Variable::Kind::Local, "draws", builder.cursor.where, {Type::I64}});
    Statement &declaration = builder.make(Kind::Declare, none);
    declaration.variable = &count;
    parallel->statement->body.insert(parallel->statement->body.begin(), &declaration);
    parallel->draws = {stream, &count};
  }
  // Multiples of the golden ratio in 64 bits keep the cells of different rows far apart.
  const Operand spread = integer(int64_t(0x9E3779B97F4A7C15));
  Operand element = none;
  for (Temporary *axis : parallel->statement->results)
    element = builder.apply(Add, builder.apply(Multiply, element, spread), axis);
  return builder.compute(Random, Type::AnyFloat,
                         {parallel->draws->stream, element, advance(builder, *parallel->draws->count)});
}

} // namespace mote::frontend
