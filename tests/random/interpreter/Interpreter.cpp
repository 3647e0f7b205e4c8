#include "tests/random/interpreter/Interpreter.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <cmath>
#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <functional>

namespace mote::oracle {
namespace {

using Kind = Statement::Kind;
using Sharing = Statement::Sharing;
using Values = llvm::SmallVector<Constant, 8>;
using llvm::ArrayRef;
/// The Scope that is being left, or null.
using Leaving = const Statement *;

/// About a second's work.
constexpr int64_t kMaxSteps = 30'000'000;

Index indexOf(ArrayRef<Constant> values) {
  Index index{};
  for (const auto [axis, value] : llvm::enumerate(values))
    index[axis] = value.integer;
  return index;
}

std::string spell(const Index &index, size_t rank) {
  return fmt::format("[{}]", fmt::join(ArrayRef(index).take_front(rank), ", "));
}

std::string fillIn(const std::string &format, ArrayRef<Constant> values) {
  fmt::dynamic_format_arg_store<fmt::format_context> texts;
  for (const Constant &value : values)
    texts.push_back(oracle::spell(value));
  return fmt::vformat(format, texts);
}

std::string nameElement(const Statement &loop, const Index &element) {
  const size_t rank = loop.results.size();
  if (!loop.owner)
    return "iteration " + (rank == 1 ? std::to_string(element[0]) : spell(element, rank));
  return loop.owner->isGrid() ? fmt::format("cell {} of `{}`", spell(element, rank), loop.owner->name)
                              : fmt::format("particle {} of `{}`", element[0], loop.owner->name);
}

/// What `write` leaves in a place that held `old`.
Constant written(const Statement &write, Constant old, Constant value) {
  if (write.kind != Kind::Update)
    return value;
  if (!std::isfinite(value.number) && (write.op == Operator::Add || write.op == Operator::Subtract))
    throw Undecided("distributing a sum can turn an infinity into a NaN");
  return compute(write.op, value.type, {old, value});
}

/// A parallel loop changes no set or grid until it ends, so every iteration sees the state from before it.
struct ParallelRun {
  struct OwnWrite {
    Constant value;
    Index writer;
  };

  Index element;
  std::map<std::pair<Slot, Index>, OwnWrite> ownWrites;
  std::map<std::pair<Slot, Index>, Index> uniqueWriters;
  /// Scatters and emits, in element order, and then removals.
  std::vector<std::function<void()>> additions, removals;
};

class Interpreter {
public:
  explicit Interpreter(const CheckedProgram &program) : state(program) {
    for (const Owner &grid : program.owners)
      if (grid.extent)
        setExtent(grid, {grid.origin, grid.shape});
    for (const Kernel &formula : program.kernels)
      if (formula.shapeOf)
        resize(*formula.shapeOf, call(formula, {}));
  }

  Values call(const Kernel &kernel, ArrayRef<Constant> arguments) {
    define(kernel.arguments, arguments);
    run(kernel.body);
    return valuesOf(kernel.results);
  }

  const State &finalState() const { return state; }

private:
  Values valuesOf(ArrayRef<Operand> operands) const {
    Values values;
    for (const Operand &operand : operands)
      values.push_back(operand.isConstant() ? operand.constant : temporaries.lookup(operand.temporary));
    return values;
  }

  void define(ArrayRef<Temporary *> results, ArrayRef<Constant> values) {
    for (const auto [result, value] : llvm::zip(results, values))
      temporaries[result] = value;
  }

  void defineIntegers(ArrayRef<Temporary *> results, const Index &values) {
    for (const auto [result, value] : llvm::zip(results, values))
      temporaries[result] = makeInteger(result->type, value);
  }

  Leaving run(const Block &block) {
    if ((steps += 1 + std::ssize(block)) > kMaxSteps)
      throw Undecided("the program runs too long");
    for (const Statement *statement : block)
      if (const Leaving scope = run(*statement, valuesOf(statement->operands)))
        return scope;
    return nullptr;
  }

  Leaving run(const Statement &statement, ArrayRef<Constant> operands) {
    switch (statement.kind) {
    case Kind::If:
      return run(operands[0].integer != 0 ? statement.body : statement.otherwise);
    case Kind::Scope: {
      const Leaving scope = run(statement.body);
      return scope == &statement ? nullptr : scope;
    }
    case Kind::Exit:
      define(statement.scope->results, operands);
      return statement.scope;
    case Kind::Repeat:
      while (true)
        if (const Leaving scope = run(statement.body))
          return scope;
    case Kind::For:
      for (int64_t counter = operands[0].integer; counter < operands[1].integer; ++counter) {
        defineIntegers(statement.results, {counter});
        if (const Leaving scope = run(statement.body))
          return scope;
      }
      return nullptr;
    case Kind::Near:
      for (const Values &neighbour : findNeighbours(statement, operands)) {
        define(statement.results, neighbour);
        if (const Leaving scope = run(statement.body))
          return scope;
      }
      return nullptr;
    default:
      act(statement, operands);
      return nullptr;
    }
  }

  /// Runs a statement that no Exit leaves.
  void act(const Statement &statement, ArrayRef<Constant> operands) {
    const Owner *owner = statement.owner;
    switch (statement.kind) {
    case Kind::Compute:
      return define(statement.results, compute(statement.op, statement.results[0]->type, operands));
    case Kind::Load:
      return define(statement.results, load(statement, indexOf(operands)));
    case Kind::Declare:
    case Kind::Store:
    case Kind::Update:
      return write(statement, indexOf(operands.drop_back()), operands.back());
    case Kind::CheckIndex:
      return checkIndex(statement, indexOf(operands));
    case Kind::Remove:
      return remove(*owner, indexOf(operands));
    case Kind::Exists:
      return defineIntegers(statement.results, {state.exists(*owner, indexOf(operands))});
    case Kind::Count:
      return defineIntegers(statement.results, {std::ssize(elementsOf(*owner))});
    case Kind::Nth:
      return defineIntegers(statement.results, elementsOf(*owner).at(operands[0].integer));
    case Kind::Emit:
      if (!parallel)
        return defineIntegers(statement.results, {state.emit(*owner, operands)});
      return parallel->additions.push_back(
          [=, this, values = Values(operands)] { state.emit(*owner, values); });
    case Kind::Clear:
      return state.clear(*owner, statement.variable);
    case Kind::Resize:
      return resize(*owner, operands);
    case Kind::Record:
      // Nothing that a program prints depends on its tables.
      return;
    case Kind::Print:
      return fmt::print("{}\n", fillIn(statement.format, operands));
    case Kind::Check:
      if (operands[0].integer == 0)
        throw Failure{statement.where, fillIn(statement.format, operands.drop_front())};
      return;
    case Kind::Call:
      return define(statement.results, call(*statement.callee, operands));
    case Kind::ParallelElements:
      return runParallel(statement, elementsOf(*owner));
    case Kind::ParallelBox: {
      const size_t rank = statement.results.size();
      const Index low = indexOf(operands.take_front(rank)), high = indexOf(operands.take_back(rank));
      return runParallel(statement, pointsOf(ArrayRef(low).take_front(rank), high));
    }
    default:
      throw std::logic_error("a kind of statement is not interpreted");
    }
  }

  void resize(const Owner &grid, ArrayRef<Constant> numbers) {
    const auto integers = llvm::map_to_vector(numbers, [](Constant number) { return number.integer; });
    setExtent(grid, {Shape(ArrayRef(integers).take_front(grid.rank())),
                     Shape(ArrayRef(integers).take_back(grid.rank()))});
  }

  void setExtent(const Owner &grid, const State::Extent &extent) {
    state.resize(grid, extent);
    for (unsigned axis = 0; axis < grid.rank(); ++axis) {
      variables[{grid.extent, axis}] = makeInteger(Type::I64, extent.origin[axis]);
      variables[{grid.extent, Owner::kShapeEntry + axis}] = makeInteger(Type::I64, extent.shape[axis]);
    }
  }

  std::vector<Index> elementsOf(const Owner &owner) {
    std::vector<Index> elements = state.elements(owner);
    steps += std::ssize(elements) / 8;
    return elements;
  }

  void checkIndex(const Statement &check, const Index &index) const {
    const Owner &owner = *check.owner;
    if (owner.isGrid() && !state.isLegal(owner, index))
      throw Failure{check.where, "index " + spell(index, owner.rank())};
    if (!owner.isGrid() && !state.exists(owner, index))
      throw Failure{check.where, fmt::format("id {}", index[0])};
  }

  Constant load(const Statement &access, const Index &index) const {
    const Slot slot{access.variable, access.entry};
    if (!access.variable->owner)
      return variables.lookup_or(slot, firstValue(slot));
    const std::optional<Index> element = state.find(*access.variable->owner, index);
    if (!element)
      return {access.variable->type.scalar};
    if (access.sharing == Sharing::Own)
      if (const auto own = parallel->ownWrites.find({slot, *element}); own != parallel->ownWrites.end()) {
        if (own->second.writer != parallel->element)
          throw std::logic_error("two iterations own one element of " + access.variable->name);
        return own->second.value;
      }
    return state.read(slot, *element);
  }

  void write(const Statement &access, const Index &index, Constant value) {
    const Slot slot{access.variable, access.entry};
    // A parallel loop cannot read the variables that it accumulates into, so they need not wait.
    if (!access.variable->owner) {
      variables[slot] = written(access, load(access, index), value);
      return;
    }
    const std::optional<Index> element = state.find(*access.variable->owner, index);
    if (!element)
      return;
    if (parallel && access.isUnique &&
        parallel->uniqueWriters.try_emplace({slot, *element}, parallel->element).first->second !=
            parallel->element)
      throw Undecided("two iterations' `unique` stores meet");
    const auto apply = [=, this, &access] {
      state.write(slot, *element, written(access, state.read(slot, *element), value));
    };
    if (!parallel)
      apply();
    else if (access.sharing == Sharing::Own)
      parallel->ownWrites[{slot, *element}] = {written(access, load(access, index), value),
                                               parallel->element};
    else
      parallel->additions.emplace_back(apply);
  }

  void remove(const Owner &owner, const Index &index) {
    const std::optional<Index> element = state.find(owner, index);
    if (element && parallel)
      parallel->removals.emplace_back([=, this, &owner] { state.remove(owner, *element); });
    else if (element)
      state.remove(owner, *element);
  }

  void runParallel(const Statement &loop, ArrayRef<Index> elements) {
    walk(loop.body, [&](const Statement &inner) {
      if (inner.kind == Kind::Near)
        requireFinite(*inner.variable);
    });
    parallel.emplace();
    for (const Index &element : elements) {
      parallel->element = element;
      defineIntegers(loop.results, element);
      try {
        run(loop.body);
      } catch (Failure &failure) {
        failure.element = nameElement(loop, element);
        throw;
      }
    }
    for (const auto &[place, write] : parallel->ownWrites)
      state.write(place.first, place.second, write.value);
    for (const auto &action : llvm::concat<std::function<void()>>(parallel->additions, parallel->removals))
      action();
    parallel.reset();
  }

  /// The search fails on such a position, but the language does not say whether a loop must reach it first.
  void requireFinite(const Variable &positions) {
    for (const Index &id : elementsOf(*positions.owner))
      for (unsigned axis = 0; axis < entryCount(positions.type.shape); ++axis)
        if (!std::isfinite(state.read({&positions, axis}, id).number))
          throw Undecided("a search is over a position that is not finite");
  }

  /// Gives each neighbour's id and offsets, by brute force.
  std::vector<Values> findNeighbours(const Statement &search, ArrayRef<Constant> operands) {
    const size_t rank = search.results.size() - 1;
    const Type type = search.variable->type.scalar;
    const ArrayRef<Constant> at = operands.take_front(rank), period = operands.drop_front(rank + 1);
    const double radius = operands[rank].number;
    if (!parallel)
      requireFinite(*search.variable);
    if (radius < 0 || !std::isfinite(radius) ||
        llvm::any_of(
            at, [](Constant along) { return !std::isfinite(along.number); }) ||
        llvm::any_of(
            period, [&](Constant length) { return length.number != 0 && 2 * radius > length.number; }))
      throw Failure{search.where, "search"};

    std::vector<Values> found;
    for (const Index &id : elementsOf(*search.variable->owner)) {
      Values neighbour{makeInteger(Type::I32, id[0])};
      double square = 0;
      for (unsigned axis = 0; axis < rank; ++axis) {
        Constant offset =
            compute(Operator::Subtract, type, {at[axis], state.read({search.variable, axis}, id)});
        if (!period.empty() && period[axis].number != 0)
          offset.number = std::remainder(offset.number, period[axis].number);
        neighbour.push_back(offset);
        square += offset.number * offset.number;
      }
      steps += 2;
      if (compute(Operator::Sqrt, type, Constant{.type = type, .number = square}).number < radius)
        found.push_back(neighbour);
    }
    return found;
  }

  State state;
  llvm::DenseMap<const Temporary *, Constant> temporaries;
  /// Locals and globals.
  llvm::DenseMap<Slot, Constant> variables;
  std::optional<ParallelRun> parallel;
  int64_t steps = 0;
};

} // namespace

State interpret(const CheckedProgram &program, const Kernel &kernel) {
  Interpreter interpreter(program);
  interpreter.call(kernel, {});
  return interpreter.finalState();
}

} // namespace mote::oracle
