// Walks the syntax tree and builds the checked tree. A declaration is checked when it is first needed, and
// a `fn` is checked and inlined at each call, with what is known of its arguments.
#pragma once

#include "compiler/frontend/sema/IndexAnalysis.h"
#include "compiler/frontend/sema/Observer.h"
#include "compiler/frontend/sema/Sema.h"
#include "compiler/frontend/sema/Value.h"
#include "compiler/frontend/syntax/Ast.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include <llvm/ADT/MapVector.h>

namespace mote::frontend {

/// A top-level name of one Module.
struct Entity {
  enum class State : uint8_t { Waiting, Checking, Checked };

  std::string qualifiedName() const;

  const ast::Declaration *declaration;
  Module *module;
  State state = State::Waiting;
  Value value;
  /// What the `import` gives to a `param`, and where.
  std::optional<std::pair<Value, Location>> given;
};

/// The main file, or one import of a file.
struct Module {
  const Source *source;
  const ast::File *file;
  /// Such as `solid.`
  std::string prefix;
  const Module *importer;
  Type real;
  llvm::StringMap<Entity> entities;
};

struct BuiltinCall;

class Elaborator {
public:
  Elaborator(const Settings &settings, Diagnostics &diagnostics, CheckedProgram &program)
      : builder(program), settings(settings), diagnostics(diagnostics), program(program) {}

  void run(const std::string &path);

  // Expressions.cpp. What follows is also used by the built-in functions.
  Value value(const ast::Expression &expression);
  Tensor tensor(const ast::Expression &expression);
  Operand condition(const ast::Expression &expression);
  /// Runs what it needs to at compile time. Numbers come back with no width.
  Value constant(const ast::Expression &expression);
  /// `what` names the number in an error.
  int64_t constantInteger(const ast::Expression &expression, llvm::StringRef what, Interval allowed);
  [[noreturn]] static void expected(const ast::Expression &expression, llvm::StringRef what,
                                    const Value &found);

  // Accesses.cpp
  /// Like `value`, but the index of a `g[I]` is not checked.
  Value uncheckedElement(const ast::Expression &expression);
  Element elementAt(const Owner &owner, llvm::ArrayRef<ast::Expression> indices);
  void checkStillThere(const Element &element);
  /// Throws, at `name`, if there is no such field. The error also offers `others`.
  const Variable &fieldOf(const Owner &owner, Location name, llvm::ArrayRef<llvm::StringRef> others = {});

  // Grids.cpp
  /// These are constant unless the grid can be resized. It must be bounded.
  Tensor originOf(const Owner &grid);
  Tensor shapeOf(const Owner &grid);
  /// Has the program checked again, if the grid has been taken for constant.
  void noteResized(const Owner &grid);

  // TableBuiltins.cpp
  /// The first value of a row: the main file's `time`, or else the frame's number.
  std::pair<llvm::StringRef, Tensor> clock();
  const Variable &stopFlag();

  // Calls.cpp
  /// Calls a function of the standard module `module`, which the user need not import.
  Value callStandard(llvm::StringRef module, llvm::StringRef function, std::vector<Value> arguments);

  // Derivatives.cpp
  Tensor derivative(const BuiltinCall &call);

  // Loops.cpp
  bool inParallelLoop() const { return parallel != nullptr; }
  Operand drawRandom();

  Builder builder;

private:
  using Names = llvm::StringMap<std::pair<Value, Location>>;
  /// By parameter. One that is left to its default is empty.
  using Arguments = std::vector<std::optional<std::pair<Value, Location>>>;

  /// The Scopes that `break` and `continue` leave.
  struct LoopExits {
    Statement *loop;
    Statement *iteration;
    bool isParallel;
    bool breaks = false;
    bool continues = false;
  };

  /// The state of one call of a function, or of checking one top-level declaration.
  struct Frame {
    const Entity *entity;
    const Frame *caller = nullptr;
    std::vector<Names> scopes = std::vector<Names>(1);
    std::vector<LoopExits> loops;
    std::optional<Value> resultType;
    std::vector<Arrival> returns;
    /// The `return`, `break` and `continue` statements so far.
    size_t jumps = 0;
    bool hasErrors = false;
  };

  struct ParallelLoop {
    /// Names the loop as written.
    std::string name;
    Statement *statement = nullptr;
    std::vector<ElementAxis> element;
    /// Runs once, before the loop.
    Block prologue;
    struct Draws {
      Operand stream;
      const Variable *count;
    };
    std::optional<Draws> draws;
  };

  /// What a call needs to know of a kernel.
  struct Callee {
    const ast::Declaration *declaration;
    unsigned nesting;
  };

  struct Definition {
    /// The name, and what follows the `=`.
    Location name;
    Location text;
    bool isUsed = false;
  };

  void observe(Location use, Location declaration, const Value &value) const {
    if (settings.observer)
      settings.observer->sawName(use, declaration, value);
  }

  // Modules.cpp
  void readDefinitions();
  const ast::File &parse(const Source &source);
  const Source &standardSource(llvm::StringRef name);
  const Source &importedSource(const ast::Expression &target, const Module &importer);
  Module &addModule(const Source &source, std::string prefix, const Module *importer);
  void checkModule(Module &module);
  Value declareImport(const Entity &entity);
  void checkMain(const Source &source);
  void forgetChecks();
  void readFrameCount(Module &main);
  void reportUnusedDefinitions();

  // Declarations.cpp
  const Value &resolve(Entity &entity, Location use);
  void inTopLevel(const Entity &entity, llvm::function_ref<void()> check);
  Value declare(const Entity &entity);
  Value declareConstant(const ast::Expression &value, const ast::Expression *type);
  Value declareParam(const Entity &entity);
  Value declareGlobal(const Entity &entity);
  std::optional<std::pair<Value, Location>> definedValue(const Entity &entity, bool isString);
  std::vector<Constant> initialEntries(const Value &value, Location where, const TensorType &type);
  /// Counts a field or global against the limit on state.
  const Variable &addState(Variable variable);
  TensorType type(const ast::Expression &expression);
  [[nodiscard]] llvm::SaveAndRestore<unsigned> descend();

  // Formulas.cpp
  Value declareFormula(const ast::Expression &expression, const ast::Expression *type);
  /// A constant if it can be, and else a Formula.
  Value constantOrFormula(const ast::Expression &expression, const ast::Expression *type = nullptr);
  Tensor workOut(const Formula &formula);

  // TableBuiltins.cpp
  void addFramePrologue();

  // Owners.cpp
  Value declareOwner(const Entity &entity);
  void readPosition(Owner &set, const ast::Expression &name);
  void readSetOptions(Owner &set, llvm::ArrayRef<ast::Expression> options);
  void declareField(Owner &owner, const ast::Member &member);
  Value optionValue(const ast::Expression &expression);
  /// The position of an option's word among `words`.
  size_t chooseWord(const ast::Expression &expression, llvm::ArrayRef<llvm::StringRef> words);

  // Grids.cpp
  void readGridOptions(Owner &grid, llvm::ArrayRef<ast::Expression> options);
  void readBoundaries(Owner &grid, const ast::Expression *option);
  void readExtent(Owner &grid, const ast::Expression &shape, const Value &size,
                  const ast::Expression *origin);
  void readSpacing(Owner &grid, const ast::Expression *option);
  /// Adds a kernel that gives the entries of some values, with one per axis of the grid.
  Kernel &addGridFormula(const Owner &grid, llvm::StringRef name, llvm::ArrayRef<Value> values, Type type);
  Tensor spacingOf(const Owner &grid);
  /// `g.shape`, `g.origin` or `g.spacing`.
  std::optional<Tensor> propertyOf(const Owner &grid, llvm::StringRef name);
  Tensor wrappedIndex(const Element &element);

  // Expressions.cpp
  /// Like `value`, but leaves a Place unread.
  Value reference(const ast::Expression &expression);
  Value read(Value value);
  Value lookUp(Location name);
  /// A copy of what the name at `use` stands for. Throws if its declaration had an error.
  Value mention(Location use, Location declaration, const Value &value);
  Tensor unary(const ast::Expression &expression);
  Tensor binary(const ast::Expression &expression);
  Tensor comparison(const Value &left, llvm::ArrayRef<ast::Expression> links);
  Tensor logical(Operator op, const Tensor &left, llvm::function_ref<Tensor()> right);
  Tensor booleans(const ast::Expression &expression);
  Value conditional(const ast::Expression &expression);

  // Accesses.cpp
  Value member(const ast::Expression &expression);
  Value memberOf(const Element &element, Location name);
  Value enumConstant(const ast::Declaration &enumeration, Location name);
  Value index(const ast::Expression &expression, bool checksElement);
  Tensor integers(const ast::Expression &expression);
  Place subscript(Place place, llvm::ArrayRef<ast::Expression> indices);

  // Calls.cpp
  Value call(const ast::Expression &expression);
  Arguments matchArguments(const ast::Expression &call, size_t skipped,
                           llvm::ArrayRef<ast::Member> parameters);
  Value inlineCall(const Entity &function, Arguments arguments);
  /// Fills in the defaults. The function sees its first `detached` arguments without their derivatives.
  Value inlineWithoutRules(const Entity &function, Arguments &arguments, size_t detached = 0);
  Value functionBody(const ast::Declaration &function);
  Value resultType(const ast::Expression &expression);
  Value convertResult(const Value &value, const Value &type);
  Value callKernel(const Kernel &kernel, const ast::Expression &call);
  unsigned nestingOf(const Block &block) const;
  Value declareKernel(const Entity &entity);
  Tensor unknownArgument(const TensorType &type);
  void checkUncalled(const Entity &function);

  // Derivatives.cpp
  /// `gradient(...)` or `tangent(...)`.
  Value declareDerivedKernel(const Entity &entity);
  std::vector<const Variable *> differentiatedFields(const ast::Expression *list, llvm::StringRef suffix);
  const Variable &partnerOf(const Variable &variable, llvm::StringRef suffix);
  /// Gives nothing unless `base.name` is a `.grad` or `.tangent`.
  std::optional<Value> partnerMember(const Value &base, Location name);
  /// Says what has a `.grad` or `.tangent`, where one may have been meant.
  Problem unknownMember(const Value &base, Location name) const;
  void reportUnsetPartners();

  // Rules.cpp
  void checkRule(const Entity &rule);
  /// Null if the function has none, or if it does not apply here.
  const Entity *ruleOf(const Entity &function, llvm::StringRef suffix) const;
  Value callWithRule(const Entity &function, const Entity &rule, Arguments arguments);
  Value callWithStepRules(const Entity &function, Arguments arguments);
  void requireStateless(const Block &block, llvm::StringRef what) const;

  // Statements.cpp. These return whether the statements after them can be reached.
  bool block(const ast::Block &statements);
  bool statement(const ast::Statement &statement);
  bool ifStatement(const ast::Statement &statement);
  void jump(const ast::Statement &statement);
  void binding(const ast::Statement &statement);
  void assignment(const ast::Statement &statement);
  void assign(const ast::Expression &target, const ast::Statement &statement,
              llvm::function_ref<Value()> source);
  std::vector<Value> unpack(Value value, size_t count);
  Value declareVariable(Location name, const Tensor &first);
  void bind(Location name, Value value);
  void report(Problem problem);

  // Loops.cpp
  bool whileLoop(const ast::Statement &statement);
  void forLoop(const ast::Statement &statement);
  /// `open` adds the loop's statements and moves into the innermost. Returns whether the body has a `break`.
  bool loop(const ast::Statement &statement, llvm::function_ref<bool()> open);
  std::vector<Value> openLoop(const ast::Statement &statement, ParallelLoop &candidate);
  Operand openRange(const ast::Expression &range, ParallelLoop *asParallel);
  Operands openBox(const Operands &low, const Operands &high, ParallelLoop *asParallel);
  Element openElements(const Owner &owner, ParallelLoop *asParallel);
  std::vector<Value> openSearch(const Search &search);
  Operand hoist(Operand value);
  const Variable &hiddenGlobal(const std::string &name, const TensorType &type = {Type::I64});

  const Settings &settings;
  Diagnostics &diagnostics;
  CheckedProgram &program;

  llvm::StringMap<Definition> definitions;
  llvm::StringMap<const Source *> sourcesByPath;
  std::map<const Source *, std::optional<ast::File>> files;
  std::deque<Module> modules;
  llvm::StringMap<Module *> implicitModules;
  llvm::StringMap<const Variable *> hiddenGlobals;
  /// A Tensor or a Formula.
  std::map<const Owner *, Value> spacings;
  /// The grids that `resize` has been seen to take, in this check of the program or an earlier one.
  llvm::StringSet<> resizedGrids;
  llvm::DenseMap<const Kernel *, Callee> callees;
  llvm::StringMap<const Variable *> partners;
  /// Where each partner is first named, or nothing once a kernel has it in `wrt` or `of`.
  llvm::MapVector<const Variable *, std::optional<Location>> partnerUses;
  /// In a rule of a function that changes fields, the one of `.grad` and `.tangent` that it is for.
  llvm::StringRef ruleSuffix;
  int64_t sourceBytes = 0;
  int64_t stateEntries = 0;

  Frame *frame = nullptr;
  ParallelLoop *parallel = nullptr;
  unsigned depth = 0;
};

/// The operator of a binary or compound-assignment token.
Operator operatorOf(TokenKind kind);

/// Maps the names of `Named` expressions to their values. Throws for a name given twice or not in `allowed`.
llvm::StringMap<const ast::Expression *> namedValues(llvm::ArrayRef<ast::Expression> named,
                                                     llvm::StringRef holder, llvm::StringRef noun,
                                                     llvm::ArrayRef<llvm::StringRef> allowed);

} // namespace mote::frontend
