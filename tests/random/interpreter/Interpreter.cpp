#include "tests/random/interpreter/Interpreter.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cmath>
#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <functional>

namespace mote::oracle {
namespace {

using Kind = Statement::Kind;
using Sharing = Statement::Sharing;
using Values = llvm::SmallVector<Dual, 4>;
using llvm::ArrayRef;
/// The Scope that is being left, or null.
using Leaving = const Statement *;

/// About a second's work.
constexpr int64_t kMaxSteps = 30'000'000;

Index indexOf(ArrayRef<Dual> values) {
  Index index{};
  for (const auto [axis, value] : llvm::enumerate(values))
    index[axis] = value.integer;
  return index;
}

std::string spell(const Index &index, size_t rank) {
  return fmt::format("[{}]", fmt::join(ArrayRef(index).take_front(rank), ", "));
}

std::string fillIn(const std::string &format, ArrayRef<Dual> values) {
  fmt::dynamic_format_arg_store<fmt::format_context> texts;
  for (const Dual &value : values)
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

/// What the compiler is free to do with the code that is running.
struct Leeway {
  /// The code is a rule. Derivatives are compared with a tolerance.
  bool mayRound = false;
  bool inAnyOrder = false;
};

Dual evaluate(Operator op, Type type, ArrayRef<Dual> operands, Leeway leeway) {
  if (!leeway.mayRound)
    requireExact(op, type, operands.front().number, operands.back().number);
  return apply(op, type, operands);
}

/// What `write` leaves in a place that held `old`.
Dual written(const Statement &write, const Dual &old, const Dual &value, Leeway leeway) {
  if (write.kind != Kind::Update)
    return value;
  if (!std::isfinite(value.number) && (write.op == Operator::Add || write.op == Operator::Subtract))
    throw Undecided("distributing a sum can turn an infinity into a NaN");
  if (leeway.inAnyOrder && (write.op == Operator::Min || write.op == Operator::Max) &&
      old.number == value.number && old.slope(0).number != value.slope(0).number)
    throw Undecided("the order of a loop settles a tie");
  return evaluate(write.op, value.type, {old, value}, leeway);
}

/// Whether a For visits a sparse grid, whose order is left open.
bool isUnordered(const Statement &loop) {
  return llvm::any_of(
      loop.body, [](const Statement *inner) { return inner->kind == Kind::Nth && inner->owner->isSparse(); });
}

/// A parallel loop changes no set or grid until it ends, so every iteration sees the state from before it.
struct ParallelRun {
  struct OwnWrite {
    Dual value;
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
  explicit Interpreter(const CheckedProgram &program) : program(program), state(program) {
    for (const Owner &grid : program.owners)
      if (grid.extent)
        setExtent(grid, {grid.origin, grid.shape});
    for (const Kernel &formula : program.kernels)
      if (formula.shapeOf)
        resize(*formula.shapeOf, call(formula, {}));
  }

  Values call(const Kernel &kernel, ArrayRef<Dual> arguments) {
    define(kernel.arguments, arguments);
    run(kernel.body);
    return valuesOf(kernel.results);
  }

  const State &finalState() const { return state; }

private:
  Values valuesOf(ArrayRef<Operand> operands) const {
    Values values;
    for (const Operand &operand : operands)
      values.push_back(operand.isConstant() ? Dual(operand.constant) : temporaries.lookup(operand.temporary));
    return values;
  }

  void define(ArrayRef<Temporary *> results, ArrayRef<Dual> values) {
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

  Leaving run(const Statement &statement, ArrayRef<Dual> operands) {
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
    case Kind::For: {
      const llvm::SaveAndRestore order(leeway.inAnyOrder, leeway.inAnyOrder || isUnordered(statement));
      for (int64_t counter = operands[0].integer; counter < operands[1].integer; ++counter) {
        defineIntegers(statement.results, {counter});
        if (const Leaving scope = run(statement.body))
          return scope;
      }
      return nullptr;
    }
    case Kind::Near: {
      const llvm::SaveAndRestore order(leeway.inAnyOrder, true);
      for (const Values &neighbour : findNeighbours(statement, operands)) {
        define(statement.results, neighbour);
        if (const Leaving scope = run(statement.body))
          return scope;
      }
      return nullptr;
    }
    default:
      act(statement, operands);
      return nullptr;
    }
  }

  /// Runs a statement that no Exit leaves.
  void act(const Statement &statement, ArrayRef<Dual> operands) {
    const Owner *owner = statement.owner;
    switch (statement.kind) {
    case Kind::Compute:
      return define(statement.results, evaluate(statement.op, statement.results[0]->type, operands, leeway));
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
    case Kind::Differentiate:
      return runTangent(statement);
    case Kind::Derivative:
      return differentiate(statement, operands);
    case Kind::Ruled:
      return followRule(statement, operands.take_front(statement.entry),
                        operands.drop_front(statement.entry));
    case Kind::RuledStep:
      // Its rules are not run, so that they are checked against the body's own derivative.
      run(statement.body);
      return define(statement.results, valuesOf(statement.yielded));
    default:
      throw std::logic_error("a kind of statement is not interpreted");
    }
  }

  void runTangent(const Statement &statement) {
    if (statement.differentiation->isReverse)
      throw std::logic_error("a gradient is not interpreted");
    const llvm::SaveAndRestore nested(levels, levels + 1);
    updateWithTangents(statement.differentiation->wrt,
                       [](Dual &value, Dual &tangent) { value.setSlope(0, tangent); });
    run(statement.body);
    updateWithTangents(statement.differentiation->of,
                       [](Dual &value, Dual &tangent) { tangent = value.slope(0).as(value.type); });

    Values results, tangents;
    for (const Dual &result : valuesOf(statement.yielded)) {
      results.push_back(result.below(0));
      if (isFloat(result.type))
        tangents.push_back(result.slope(0).as(result.type));
    }
    results.append(tangents);
    define(statement.results, results);
    state.dropSlopes();
    for (auto &[slot, value] : variables)
      value.slopes.clear();
  }

  /// Lets `change` alter each entry of these fields and globals, and its `.tangent`.
  void updateWithTangents(ArrayRef<const Variable *> subjects,
                          llvm::function_ref<void(Dual &, Dual &)> change) {
    for (const Variable *subject : subjects) {
      const Variable &partner =
          *std::ranges::find(program.variables, subject->name + ".tangent", &Variable::name);
      for (const Index &element : subject->owner ? state.elements(*subject->owner) : std::vector<Index>(1))
        for (unsigned entry = 0; entry < entryCount(subject->type.shape); ++entry) {
          Dual value = read({subject, entry}, element), tangent = read({&partner, entry}, element);
          change(value, tangent);
          store({subject, entry}, element, value);
          store({&partner, entry}, element, tangent);
        }
    }
  }

  /// Runs the body once for each argument.
  void differentiate(const Statement &statement, ArrayRef<Dual> at) {
    const size_t level = levels;
    const llvm::SaveAndRestore nested(levels, levels + 1);
    for (size_t varied = 0; varied < at.size(); ++varied) {
      Values arguments(at);
      arguments[varied].setSlope(level, real(1));
      define(statement.parameters, arguments);
      run(statement.body);
      for (const auto [position, value] : llvm::enumerate(valuesOf(statement.yielded))) {
        const Temporary *result = statement.results[position * at.size() + varied];
        temporaries[result] = value.slope(level).as(result->type);
      }
    }
  }

  void followRule(const Statement &rule, ArrayRef<Dual> inputs, ArrayRef<Dual> values) {
    const llvm::SaveAndRestore rounding(leeway.mayRound, true);
    Values results = llvm::map_to_vector<4>(values, [](const Dual &value) { return value.below(0); });
    for (size_t level = 0; level < levels; ++level) {
      Values arguments = results;
      for (const Dual &input : inputs)
        arguments.push_back(input.slope(level).as(input.type));
      define(rule.parameters, arguments);
      run(rule.body);
      for (const auto [result, slope] : llvm::zip(results, valuesOf(rule.yielded)))
        result.setSlope(level, slope);
    }
    define(rule.results, results);
  }

  void resize(const Owner &grid, ArrayRef<Dual> numbers) {
    const auto integers = llvm::map_to_vector(numbers, [](const Dual &number) { return number.integer; });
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

  // These act at once. A local or global ignores the element.
  Dual read(Slot slot, const Index &element) const {
    return slot.first->owner ? state.read(slot, element) : variables.lookup_or(slot, firstValue(slot));
  }
  void store(Slot slot, const Index &element, const Dual &value) {
    if (slot.first->owner)
      state.write(slot, element, value);
    else
      variables[slot] = value;
  }

  Dual load(const Statement &access, const Index &index) const {
    const Slot slot{access.variable, access.entry};
    if (!access.variable->owner)
      return read(slot, index);
    const std::optional<Index> element = state.find(*access.variable->owner, index);
    if (!element)
      return Constant{access.variable->type.scalar};
    if (access.sharing == Sharing::Own)
      if (const auto own = parallel->ownWrites.find({slot, *element}); own != parallel->ownWrites.end()) {
        if (own->second.writer != parallel->element)
          throw std::logic_error("two iterations own one element of " + access.variable->name);
        return own->second.value;
      }
    return state.read(slot, *element);
  }

  void write(const Statement &access, const Index &index, const Dual &value) {
    const Slot slot{access.variable, access.entry};
    // A parallel loop cannot read the variables that it accumulates into, so they need not wait.
    if (!access.variable->owner)
      return store(slot, index, written(access, load(access, index), value, leeway));
    const std::optional<Index> element = state.find(*access.variable->owner, index);
    if (!element)
      return;
    if (parallel && access.isUnique &&
        parallel->uniqueWriters.try_emplace({slot, *element}, parallel->element).first->second !=
            parallel->element)
      throw Undecided("two iterations' `unique` stores meet");
    const auto apply = [=, this, &access, then = leeway] {
      state.write(slot, *element, written(access, state.read(slot, *element), value, then));
    };
    if (!parallel)
      apply();
    else if (access.sharing == Sharing::Own)
      parallel->ownWrites[{slot, *element}] = {written(access, load(access, index), value, leeway),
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
  std::vector<Values> findNeighbours(const Statement &search, ArrayRef<Dual> operands) {
    const size_t rank = search.results.size() - 1;
    const Type type = search.variable->type.scalar;
    const ArrayRef<Dual> at = operands.take_front(rank), period = operands.drop_front(rank + 1);
    const double radius = operands[rank].number;
    if (!parallel)
      requireFinite(*search.variable);
    if (radius < 0 || !std::isfinite(radius) ||
        llvm::any_of(
            at, [](const Dual &along) { return !std::isfinite(along.number); }) ||
        llvm::any_of(
            period, [&](const Dual &length) { return length.number != 0 && 2 * radius > length.number; }))
      throw Failure{search.where, "search"};

    std::vector<Values> found;
    for (const Index &id : elementsOf(*search.variable->owner)) {
      Values neighbour{makeInteger(search.variable->owner->indexType, id[0])};
      double square = 0;
      for (unsigned axis = 0; axis < rank; ++axis) {
        Dual offset =
            evaluate(Operator::Subtract, type, {at[axis], state.read({search.variable, axis}, id)}, leeway);
        if (!period.empty() && period[axis].number != 0) {
          const double laps =
              (offset.number - std::remainder(offset.number, period[axis].number)) / period[axis].number;
          offset = apply(Operator::Subtract, type,
                         {offset, apply(Operator::Multiply, type, {period[axis], real(laps)})});
        }
        neighbour.push_back(offset);
        square += offset.number * offset.number;
      }
      steps += 2;
      if (compute(Operator::Sqrt, type, Constant{.type = type, .number = square}).number < radius)
        found.push_back(neighbour);
    }
    return found;
  }

  const CheckedProgram &program;
  State state;
  llvm::DenseMap<const Temporary *, Dual> temporaries;
  /// Locals and globals.
  llvm::DenseMap<Slot, Dual> variables;
  std::optional<ParallelRun> parallel;
  Leeway leeway;
  /// How many derivatives are being taken.
  size_t levels = 0;
  int64_t steps = 0;
};

} // namespace

State interpret(const CheckedProgram &program, const Kernel &kernel) {
  Interpreter interpreter(program);
  interpreter.call(kernel, {});
  return interpreter.finalState();
}

} // namespace mote::oracle
