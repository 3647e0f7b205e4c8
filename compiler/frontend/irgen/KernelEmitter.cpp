#include "compiler/frontend/irgen/KernelEmitter.h"

#include "compiler/dialect/Dialect.h"
#include "compiler/frontend/irgen/Arrays.h"
#include "compiler/frontend/irgen/Changes.h"
#include "compiler/frontend/irgen/ScalarEmitter.h"
#include "compiler/frontend/sema/Fold.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "runtime/abi/Description.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mote::frontend {
namespace {

namespace scf = mlir::scf;
using llvm::ArrayRef;
using llvm::SmallVector;
using mlir::Value;
using mlir::ValueRange;
using Kind = Statement::Kind;
using Sharing = Statement::Sharing;
using Action = llvm::function_ref<void()>;

class KernelEmitter {
public:
  explicit KernelEmitter(mlir::func::FuncOp function)
      : entry(*function.addEntryBlock()),
        builder(mlir::ImplicitLocOpBuilder::atBlockEnd(function.getLoc(), &entry)), scalars(builder, entry) {}

  void run(const Kernel &kernel) {
    arrays = chooseArrays(kernel);
    define(kernel.arguments, entry.getArguments());
    emit(kernel.body);
    mlir::func::ReturnOp::create(builder, get(kernel.results));
    removeUnused();
  }

private:
  // Values

  Value get(const Operand &operand) {
    return operand.isConstant() ? scalars.constant(operand.constant) : temporaries.at(operand.temporary);
  }

  SmallVector<Value> get(ArrayRef<Operand> operands) {
    return llvm::map_to_vector(operands, [&](const Operand &operand) { return get(operand); });
  }

  void define(ArrayRef<Temporary *> results, ValueRange values) {
    for (const auto [result, value] : llvm::zip(results, values))
      temporaries[result] = value;
  }

  SmallVector<mlir::Type> typesOf(ArrayRef<Temporary *> results) {
    return llvm::map_to_vector(results,
                               [&](const Temporary *result) { return typeOf(builder, result->type); });
  }

  /// The assigned slots that exist already; the others are declared inside.
  SmallVector<Slot> carriedBy(const Changes &changes) const {
    return llvm::filter_to_vector(changes.assigned, [&](Slot slot) { return slots.contains(slot); });
  }

  SmallVector<Value> read(ArrayRef<Slot> which) const {
    return llvm::map_to_vector(which, [&](Slot slot) { return slots.at(slot); });
  }

  void write(ArrayRef<Slot> which, ValueRange values) {
    for (const auto [slot, value] : llvm::zip(which, values))
      slots[slot] = value;
  }

  mlir::Location locate(Location where, const CallSite *caller) {
    const mlir::Location here = locationOf(builder, where);
    if (!caller)
      return here;
    if (!callers.contains(caller))
      callers.try_emplace(caller, locate(caller->where, caller->caller));
    return mlir::CallSiteLoc::get(here, callers.at(caller));
  }

  mlir::FlatSymbolRefAttr symbol(llvm::StringRef name) {
    return mlir::FlatSymbolRefAttr::get(builder.getContext(), name);
  }

  /// A whole tensor is read to use a part of it, and folding leaves constants behind.
  void removeUnused() {
    entry.walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>([](mlir::Operation *op) {
      if (op->getNumRegions() == 0 && mlir::isOpTriviallyDead(op))
        op->erase();
    });
  }

  // Statements without regions

  void emit(ArrayRef<Statement *> block) {
    for (; !block.empty(); block = block.drop_front()) {
      const Statement &statement = *block.front();
      const mlir::Location outer = builder.getLoc();
      builder.setLoc(locate(statement.where, statement.caller));
      emit(statement);
      builder.setLoc(outer);
      if (block.size() > 1 && !changeAnalysis.of(statement).exited.empty())
        return emitUnlessLeaving(changeAnalysis.of(statement), block.drop_front());
    }
  }

  void emit(const Statement &statement) {
    if (statement.subscript && arrays.contains(statement.subscript->variable))
      return emitSubscript(statement);
    const SmallVector<Value> operands = get(statement.operands);
    const SmallVector<mlir::Type> types = typesOf(statement.results);
    const mlir::FlatSymbolRefAttr owner = statement.owner ? symbol(statement.owner->name) : nullptr;
    const auto give = [&](ValueRange values) { define(statement.results, values); };
    switch (statement.kind) {
    case Kind::Compute:
      return give(scalars.compute(statement.op, types.front(), operands));
    case Kind::Load:
      return give(load(statement));
    case Kind::Declare:
    case Kind::Store:
      return store(statement, operands.back());
    case Kind::Update:
      return update(statement, operands.back());
    case Kind::CheckIndex:
      return give(CheckIndexOp::create(builder, owner, operands, nullptr)->getResults());
    case Kind::Remove:
      return give(RemoveOp::create(builder, owner, operands, nullptr)->getResults());
    case Kind::Exists:
      return give(ExistsOp::create(builder, types, owner, operands, nullptr)->getResults());
    case Kind::Count:
      return give(CountOp::create(builder, types, owner)->getResults());
    case Kind::Nth:
      return give(NthOp::create(builder, types, owner, operands.front())->getResults());
    case Kind::Emit:
      return give(EmitOp::create(builder, types, owner, withPartners(*statement.owner, operands), nullptr)
                      ->getResults());
    case Kind::Clear:
      return give(ClearOp::create(builder, statement.variable ? symbol(statement.variable->name) : owner)
                      ->getResults());
    case Kind::Resize: {
      const ArrayRef<Value> all = operands;
      return give(
          ResizeOp::create(builder, owner, all.take_front(all.size() / 2), all.take_back(all.size() / 2))
              ->getResults());
    }
    case Kind::LoadDistance:
      return give(LoadDistanceOp::create(builder, statement.variable->name, statement.format,
                                         ArrayRef(operands).drop_back(abi::kPlacementNumbers),
                                         ArrayRef(operands).take_back(abi::kPlacementNumbers))
                      ->getResults());
    case Kind::Record:
      return give(RecordOp::create(builder, statement.table->name,
                                   groupsOf(builder, statement.table->columns), operands)
                      ->getResults());
    case Kind::Print:
      return give(PrintOp::create(builder, statement.format, operands, nullptr)->getResults());
    case Kind::Check:
      return give(CheckOp::create(builder, operands.front(), statement.format,
                                  ArrayRef(operands).drop_front(), nullptr)
                      ->getResults());
    case Kind::SaveFile:
      return give(SaveFileOp::create(builder, owner.getValue(), statement.format, operands)->getResults());
    case Kind::LoadFile:
      return give(
          LoadFileOp::create(builder, owner.getValue(), statement.format, operands, columnNames(statement))
              ->getResults());
    case Kind::Call:
      return give(mlir::func::CallOp::create(builder, statement.callee->name, types, operands).getResults());
    case Kind::If:
      return emitIf(
          operands.front(), changeAnalysis.of(statement), [&] { emit(statement.body); },
          [&] { emit(statement.otherwise); }, statement.isRare);
    case Kind::Scope:
      return emitScope(statement);
    case Kind::Exit:
      return emitExit(*statement.scope, operands);
    case Kind::Repeat:
      return endsOnlyAtItsTest(statement) ? emitTestedLoop(statement)
                                          : emitWhile(statement, nullptr, nullptr);
    case Kind::For:
      return emitFor(statement, operands[0], operands[1]);
    case Kind::Near:
      return emitNear(statement, operands);
    case Kind::ParallelElements:
    case Kind::ParallelBox:
      return emitParallel(statement, operands);
    case Kind::Differentiate:
    case Kind::Derivative:
    case Kind::Ruled:
    case Kind::RuledStep:
    case Kind::Rule:
      return give(emitForDerivatives(statement, types, operands)->getResults());
    }
  }

  /// A set may have got `.grad` and `.tangent` fields since an `emit` was checked.
  SmallVector<Value> withPartners(const Owner &set, ArrayRef<Value> given) {
    SmallVector<Value> values;
    for (const Variable *field : set.fields)
      for (int64_t entry = 0; entry < entryCount(field->type.shape); ++entry)
        values.push_back(values.size() < given.size() ? given[values.size()]
                                                      : scalars.constant(zero(field->type.scalar)));
    return values;
  }

  mlir::DictionaryAttr columnNames(const Statement &loadFile) {
    mlir::NamedAttrList options;
    for (const auto &[option, names] : loadFile.columnNames)
      options.append(option, builder.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(names)));
    return options.getDictionary(builder.getContext());
  }

  Value load(const Statement &access) {
    const Variable &variable = *access.variable;
    if (arrays.contains(&variable))
      return loadFromArray(variable, positionOf(access));
    if (variable.kind == Variable::Kind::Local)
      return slots.at(slotOf(access));
    return LoadOp::create(builder, typeOf(builder, variable.type.scalar), variable.name, access.entry,
                          get(access.indices()), access.sharing == Sharing::Own, nullptr);
  }

  void store(const Statement &access, Value value) {
    if (arrays.contains(access.variable))
      ArrayStoreOp::create(builder, arrays.at(access.variable), entryCount(access.variable->type.shape),
                           positionOf(access), value, nullptr);
    else if (access.variable->kind == Variable::Kind::Local)
      slots[slotOf(access)] = value;
    else if (auto op = StoreOp::create(builder, access.variable->name, access.entry, get(access.indices()),
                                       value, access.sharing == Sharing::Own, nullptr);
             access.isUnique && access.sharing == Sharing::Shared)
      op->setAttr(kUniqueAttribute, builder.getUnitAttr());
  }

  mlir::Type typeOfTotal(const Statement &access) {
    return typeOf(builder, std::max(access.variable->type.scalar, Type::I32));
  }

  void update(const Statement &access, Value value) {
    if (access.sharing != Sharing::Shared)
      return store(access, scalars.compute(access.op, load(access), value));
    if (access.op == Operator::Subtract)
      value = scalars.compute(Operator::Negate, value.getType(), value);
    const Combiner combiner = access.op == Operator::Min   ? Combiner::Min
                              : access.op == Operator::Max ? Combiner::Max
                              : access.op == Operator::Or  ? Combiner::Or
                              : access.op == Operator::And ? Combiner::And
                                                           : Combiner::Add;
    if (access.variable->owner) {
      AccumulateOp::create(builder, access.variable->name, access.entry, get(access.indices()), combiner,
                           value, nullptr);
      return;
    }
    const auto *total = totals.try_emplace(slotOf(access), &access).first;
    ReduceOp::create(builder, total - totals.begin(), combiner,
                     scalars.compute(Operator::Convert, typeOfTotal(access), value), nullptr);
  }

  // Arrays

  Value positionOf(const Statement &access) {
    const Value entry = scalars.integer(builder.getI32Type(), access.entry);
    return arrayOffset ? scalars.compute(Operator::Add, arrayOffset, entry) : entry;
  }

  Value loadFromArray(const Variable &variable, Value position) {
    return ArrayLoadOp::create(builder, typeOf(builder, variable.type.scalar), arrays.at(&variable),
                               entryCount(variable.type.shape), position, nullptr);
  }

  void emitSubscript(const Statement &choice) {
    const Statement::Subscript &subscript = *choice.subscript;
    if (!subscript.isFirst)
      return;
    const auto moved = [&](Value position) {
      const Value step = scalars.compute(Operator::Multiply, get(subscript.index),
                                         scalars.integer(builder.getI32Type(), subscript.stride));
      return position ? scalars.compute(Operator::Add, position, step) : step;
    };
    if (choice.kind == Kind::If) {
      const llvm::SaveAndRestore inChoice(arrayOffset, moved(arrayOffset));
      return emit(choice.body);
    }
    const Value first = get(choice.operands[1]).getDefiningOp<ArrayLoadOp>().getPosition();
    define(choice.results, loadFromArray(*subscript.variable, moved(first)));
  }

  // Branches

  /// Adds a block to `region` and runs `fill` in it.
  mlir::Block *inBlock(mlir::Region &region, mlir::TypeRange arguments,
                       llvm::function_ref<void(ValueRange)> fill) {
    const mlir::OpBuilder::InsertionGuard guard(builder);
    mlir::Block *block = builder.createBlock(&region, {}, arguments,
                                             SmallVector<mlir::Location>(arguments.size(), builder.getLoc()));
    fill(block->getArguments());
    return block;
  }

  void emitIf(Value condition, const Changes &changes, Action then, Action otherwise, bool isRare = false) {
    const SmallVector<Slot> carried = carriedBy(changes);
    const SmallVector<Value> before = read(carried);
    std::array<mlir::Region, 2> regions;
    std::array<SmallVector<Value>, 2> after;
    for (const auto [region, values, fill] : llvm::zip(regions, after, std::array{then, otherwise})) {
      write(carried, before);
      inBlock(region, {}, [&](ValueRange) { fill(); });
      values = read(carried);
    }
    SmallVector<Slot> differing;
    std::array<SmallVector<Value>, 2> yielded;
    for (const auto [slot, ifTrue, ifFalse] : llvm::zip(carried, after[0], after[1])) {
      if (ifTrue == ifFalse)
        continue;
      differing.push_back(slot);
      yielded[0].push_back(ifTrue);
      yielded[1].push_back(ifFalse);
    }
    auto branch =
        scf::IfOp::create(builder, ValueRange(yielded[0]).getTypes(), condition, /*addThenBlock=*/false,
                          /*addElseBlock=*/false);
    for (const unsigned side : {0, 1}) {
      if (side == 1 && differing.empty() && regions[side].front().empty())
        break;
      branch->getRegion(side).takeBody(regions[side]);
      auto atEnd = mlir::OpBuilder::atBlockEnd(&branch->getRegion(side).front());
      scf::YieldOp::create(atEnd, builder.getLoc(), yielded[side]);
    }
    if (isRare)
      branch->setAttr(kColdAttribute, builder.getUnitAttr());
    write(differing, branch.getResults());
  }

  /// Whether none of the Scopes that `changes` may leave is being left.
  Value isStaying(const Changes &changes) {
    Value leaving = scalars.constant(boolean(false));
    for (const Statement *scope : changes.exited)
      leaving = scalars.compute(Operator::Or, slots.at(flagSlot(*scope)), leaving);
    return scalars.compute(Operator::Xor, leaving, scalars.constant(boolean(true)));
  }

  void emitUnlessLeaving(const Changes &earlier, ArrayRef<Statement *> block) {
    emitIf(isStaying(earlier), changeAnalysis.of(block), [&] { emit(block); }, [] {});
  }

  void emitScope(const Statement &scope) {
    SmallVector<Slot> results;
    for (const auto [number, result] : llvm::enumerate(scope.results))
      slots[results.emplace_back(resultSlot(scope, number))] = scalars.constant(zero(result->type));
    if (changeAnalysis.needsFlag(scope))
      slots[flagSlot(scope)] = scalars.constant(boolean(false));
    emit(scope.body);
    define(scope.results, read(results));
  }

  void emitExit(const Statement &scope, ValueRange values) {
    for (const auto [number, value] : llvm::enumerate(values))
      slots[resultSlot(scope, number)] = value;
    if (changeAnalysis.needsFlag(scope))
      slots[flagSlot(scope)] = scalars.constant(boolean(true));
  }

  // Derivatives

  mlir::Operation *createForDerivatives(const Statement &statement, mlir::TypeRange types,
                                        ArrayRef<Value> operands) {
    if (statement.kind == Kind::Derivative)
      return DerivativeOp::create(builder, types, operands);
    if (statement.kind == Kind::Ruled)
      return RuledOp::create(builder, types, statement.format, operands.take_front(statement.entry),
                             operands.drop_front(statement.entry), statement.tied, statement.turns);
    if (statement.kind == Kind::RuledStep)
      return RuledStepOp::create(builder, types, statement.format);
    const auto symbols = [&](ArrayRef<const Variable *> fields) {
      return builder.getArrayAttr(llvm::map_to_vector(
          fields, [&](const Variable *field) -> mlir::Attribute { return symbol(field->name); }));
    };
    const auto &[isReverse, wrt, of, memory] = *statement.differentiation;
    return DifferentiateOp::create(builder, types, isReverse, symbols(wrt), symbols(of),
                                   memory ? builder.getF64FloatAttr(*memory) : nullptr);
  }

  mlir::Operation *emitForDerivatives(const Statement &statement, mlir::TypeRange types,
                                      ArrayRef<Value> operands) {
    const auto fill = [&](mlir::Region &region, const Statement &holder) {
      inBlock(region, typesOf(holder.parameters), [&](ValueRange arguments) {
        define(holder.parameters, arguments);
        emit(holder.body);
        YieldOp::create(builder, get(holder.yielded));
      });
    };
    mlir::Operation *op = createForDerivatives(statement, types, operands);
    fill(op->getRegion(0), statement);
    for (const Statement *rule : statement.otherwise)
      fill(op->getRegion(rule->format == abi::kTangentSuffix ? 1 : 2), *rule);
    return op;
  }

  // Loops

  void emitFor(const Statement &loop, Value first, Value end) {
    if (!changeAnalysis.of(loop).exited.empty())
      return emitWhile(loop, first, end);
    const SmallVector<Slot> carried = carriedBy(changeAnalysis.of(loop));
    const auto body = [&](mlir::OpBuilder &, mlir::Location, Value counter, ValueRange values) {
      define(loop.results, counter);
      write(carried, values);
      emit(loop.body);
      scf::YieldOp::create(builder, read(carried));
    };
    const Value step = scalars.integer(first.getType(), 1);
    write(carried, scf::ForOp::create(builder, first, end, step, read(carried), body).getResults());
  }

  /// Whether it is a `while` that nothing else leaves: some statements, and then an If that exits otherwise.
  bool endsOnlyAtItsTest(const Statement &loop) {
    const Statement *test = loop.body.empty() ? nullptr : loop.body.back();
    return test && test->kind == Kind::If && test->otherwise.size() == 1 &&
           test->otherwise.front()->kind == Kind::Exit && test->otherwise.front()->operands.empty() &&
           changeAnalysis.of(ArrayRef(loop.body).drop_back()).exited.empty() &&
           changeAnalysis.of(test->body).exited.empty();
  }

  void emitTestedLoop(const Statement &loop) {
    const Statement &test = *loop.body.back();
    Changes changes = changeAnalysis.of(ArrayRef(loop.body).drop_back());
    changes.add(changeAnalysis.of(test.body));
    const SmallVector<Slot> carried = carriedBy(changes);
    const auto before = [&](mlir::OpBuilder &, mlir::Location, ValueRange values) {
      write(carried, values);
      emit(ArrayRef(loop.body).drop_back());
      scf::ConditionOp::create(builder, get(test.operands.front()), read(carried));
    };
    const auto body = [&](mlir::OpBuilder &, mlir::Location, ValueRange values) {
      write(carried, values);
      emit(test.body);
      scf::YieldOp::create(builder, read(carried));
    };
    const SmallVector<Value> initial = read(carried);
    write(carried,
          scf::WhileOp::create(builder, ValueRange(initial).getTypes(), initial, before, body).getResults());
    emit(test.otherwise);
  }

  /// A loop that an Exit can end. Unless `first` is null, it also counts up to `end`.
  void emitWhile(const Statement &loop, Value first, Value end) {
    const Changes &changes = changeAnalysis.of(loop);
    SmallVector<Slot> carried = carriedBy(changes);
    const Slot counter = resultSlot(loop, 0);
    if (first)
      slots[carried.emplace_back(counter)] = first;
    const auto test = [&](mlir::OpBuilder &, mlir::Location, ValueRange values) {
      write(carried, values);
      Value goesOn = isStaying(changes);
      if (first)
        goesOn =
            scalars.compute(Operator::And, goesOn, scalars.compare(Operator::Less, slots.at(counter), end));
      scf::ConditionOp::create(builder, goesOn, values);
    };
    const auto body = [&](mlir::OpBuilder &, mlir::Location, ValueRange values) {
      write(carried, values);
      for (const Statement *scope : changes.exited)
        slots[flagSlot(*scope)] = scalars.constant(boolean(false));
      if (first)
        define(loop.results, values.back());
      emit(loop.body);
      if (first)
        slots[counter] = scalars.compute(Operator::Add, values.back(), scalars.integer(first.getType(), 1));
      scf::YieldOp::create(builder, read(carried));
    };
    const SmallVector<Value> initial = read(carried);
    write(carried,
          scf::WhileOp::create(builder, ValueRange(initial).getTypes(), initial, test, body).getResults());
  }

  void emitNear(const Statement &loop, ArrayRef<Value> operands) {
    const Changes &changes = changeAnalysis.of(loop);
    const SmallVector<Slot> carried = carriedBy(changes);
    const SmallVector<Value> initial = read(carried);
    const size_t rank = loop.results.size() - 1;
    auto search = NearOp::create(builder, ValueRange(initial).getTypes(), loop.variable->name,
                                 operands.take_front(rank), operands[rank], operands.drop_front(rank + 1),
                                 initial, nullptr);
    SmallVector<mlir::Type> arguments = typesOf(loop.results);
    llvm::append_range(arguments, search.getResultTypes());
    inBlock(search.getRegion(), arguments, [&](ValueRange values) {
      define(loop.results, values);
      write(carried, values.drop_front(loop.results.size()));
      // A search cannot stop early, so after a `break` it visits the other neighbours and does nothing.
      if (changes.exited.empty())
        emit(loop.body);
      else
        emitUnlessLeaving(changes, loop.body);
      YieldOp::create(builder, read(carried));
    });
    write(carried, search.getResults());
  }

  mlir::Operation *createParallel(const Statement &loop, mlir::TypeRange results, ArrayRef<Value> bounds) {
    if (!loop.owner)
      return ForBoxOp::create(builder, results, bounds.take_front(loop.results.size()),
                              bounds.take_back(loop.results.size()));
    if (loop.owner->isGrid())
      return ForCellsOp::create(builder, results, symbol(loop.owner->name), nullptr);
    return ForParticlesOp::create(builder, results, symbol(loop.owner->name));
  }

  void emitParallel(const Statement &loop, ArrayRef<Value> bounds) {
    // The body only contributes to the outer variables that it assigns, so its inner loops carry none of
    // them.
    const SmallVector<Slot> outer = carriedBy(changeAnalysis.of(loop));
    const SmallVector<Value> before = read(outer);
    for (const Slot slot : outer)
      slots.erase(slot);
    mlir::Region region;
    inBlock(region, typesOf(loop.results), [&](ValueRange element) {
      define(loop.results, element);
      emit(loop.body);
      YieldOp::create(builder);
    });
    write(outer, before);

    const auto updates = totals.takeVector();
    SmallVector<mlir::Type> types;
    for (const auto &[slot, access] : updates)
      types.push_back(typeOfTotal(*access));
    mlir::Operation *op = createParallel(loop, types, bounds);
    op->getRegion(0).takeBody(region);
    SmallVector<int32_t> combiners(types.size());
    op->walk(
        [&](ReduceOp reduce) { combiners[reduce.getTotal()] = static_cast<int32_t>(reduce.getCombiner()); });
    if (!combiners.empty())
      op->setAttr(kCombinersAttribute, builder.getDenseI32ArrayAttr(combiners));
    for (const auto [access, total] : llvm::zip(llvm::make_second_range(updates), op->getResults())) {
      const Operator combiner = access->op == Operator::Subtract ? Operator::Add : access->op;
      const Value old = load(*access);
      store(*access,
            scalars.compute(combiner, old, scalars.compute(Operator::Convert, old.getType(), total)));
    }
  }

  mlir::Block &entry;
  mlir::ImplicitLocOpBuilder builder;
  ScalarEmitter scalars;
  ChangeAnalysis changeAnalysis;
  llvm::DenseMap<const Temporary *, Value> temporaries;
  llvm::DenseMap<Slot, Value> slots;
  llvm::DenseMap<const Variable *, unsigned> arrays;
  /// What the enclosing run-time indices add to the entry of a store to an array.
  Value arrayOffset;
  llvm::DenseMap<const CallSite *, mlir::Location> callers;
  /// The results of the parallel loop being emitted, each with the first Update that contributes to it.
  llvm::MapVector<Slot, const Statement *> totals;
};

} // namespace

void emitKernelBody(const Kernel &kernel, mlir::func::FuncOp function) {
  KernelEmitter(function).run(kernel);
}

} // namespace mote::frontend
