#include "compiler/frontend/sema/Builtins.h"

#include "compiler/frontend/support/Limits.h"

#include <numbers>

namespace mote::frontend {

using llvm::StringRef;

static constexpr std::pair<StringRef, Type> kTypes[] = {{"bool", Type::Bool}, {"int", Type::I32},
                                                        {"i32", Type::I32},   {"i64", Type::I64},
                                                        {"f32", Type::F32},   {"f64", Type::F64}};
static constexpr std::pair<StringRef, double> kNumbers[] = {{"pi", std::numbers::pi},
                                                            {"inf", std::numeric_limits<double>::infinity()}};
/// In the order of Level::Kind.
static constexpr StringRef kLevels[] = {"dense", "bitmasked", "pointer", "hash"};
static constexpr StringRef kOtherWords[] = {"sparse", "aos",      "soa",   "aosoa",
                                            "error",  "periodic", "clamp", "zero"};

BuiltinCall::BuiltinCall(Elaborator &elaborator, const ast::Expression &call)
    : elaborator(elaborator), builder(elaborator.builder), expression(call),
      name(call.operands.front().where.text()) {
  const llvm::ArrayRef<ast::Expression> arguments = llvm::ArrayRef(call.operands).drop_front();
  positional = arguments.take_until(
      [](const ast::Expression &each) { return each.kind == ast::Expression::Kind::Named; });
  named = arguments.drop_front(positional.size());
}

void BuiltinCall::requireCount(size_t least, size_t most) const {
  const size_t given = positional.size();
  if (given >= least && given <= most)
    return;
  const size_t bound = given < least ? least : most;
  const char *qualifier = least == most ? "" : given < least ? "at least " : "at most ";
  throw builder.problem(Diag::ArgumentCount, name,
                        fmt::format("{}{} argument{}", qualifier, bound, bound == 1 ? "" : "s"), given);
}

void BuiltinCall::requireSerial() const {
  if (elaborator.inParallelLoop())
    throw builder.problem(Diag::SerialOnly, fmt::format("`{}`", name));
}

std::vector<Tensor> BuiltinCall::tensors() const {
  std::vector<Tensor> values;
  for (const ast::Expression &argument : positional)
    builder.spend(values.emplace_back(elaborator.tensor(argument)).entries.size());
  return values;
}

Shape BuiltinCall::shape(size_t skipped) const {
  Shape sizes;
  for (const ast::Expression &size : positional.drop_back(skipped))
    sizes.push_back(elaborator.constantInteger(size, "a tensor's size", {1, limits::kTensorEntries}));
  return sizes;
}

void BuiltinCall::expected(size_t position, StringRef what, const Value &found) const {
  Elaborator::expected(positional[position], what, found);
}

static std::array<llvm::ArrayRef<Builtin>, 4> functionTables() {
  return {mathBuiltins(), stateBuiltins(), messageBuiltins(), tableBuiltins()};
}

bool isOptionWord(StringRef name) {
  return llvm::is_contained(kLevels, name) || llvm::is_contained(kOtherWords, name);
}

StringRef wordOf(const Value &value) {
  if (const auto *word = value.as<Word>(); word && word->above.empty())
    return word->text;
  const auto *function = value.as<const Builtin *>();
  return function && isOptionWord((*function)->name) ? (*function)->name : "";
}

std::optional<Value> findBuiltin(StringRef name, Type real) {
  if (name == "real")
    return TensorType{real};
  for (const auto &[each, type] : kTypes)
    if (each == name)
      return TensorType{type};
  for (const auto &[each, number] : kNumbers)
    if (each == name)
      return Tensor(floating(number));
  for (const llvm::ArrayRef<Builtin> table : functionTables())
    for (const Builtin &function : table)
      if (function.name == name)
        return &function;
  return isOptionWord(name) ? std::optional<Value>(Word{name}) : std::nullopt;
}

std::vector<StringRef> builtinNames() {
  std::vector<StringRef> names{"real", "differentiated"};
  llvm::append_range(names, llvm::make_first_range(kTypes));
  llvm::append_range(names, llvm::make_first_range(kNumbers));
  llvm::append_range(names, kLevels);
  llvm::append_range(names, kOtherWords);
  for (const llvm::ArrayRef<Builtin> table : functionTables())
    for (const Builtin &function : table)
      names.push_back(function.name);
  return names;
}

static Value addLevel(const BuiltinCall &call, const Word &word) {
  const auto *found = llvm::find(kLevels, word.text);
  if (found == std::end(kLevels))
    throw call.builder.problem(Diag::UnknownMember, "a layout", "level", word.text)
        .suggest(word.text, kLevels);
  Level level{Level::Kind(found - kLevels), 0};
  const bool isHash = level.kind == Level::Kind::Hash;
  call.requireCount(isHash ? 0 : 1, isHash ? 0 : 1);
  if (isHash && !word.above.empty())
    throw call.builder.problem(Diag::HashBelowRoot);
  if (word.above.size() >= limits::kLayoutLevels)
    throw call.builder.problem(Diag::LayoutTooLarge, limits::kLayoutLevels);
  if (!isHash)
    level.side = call.elaborator.constantInteger(call.positional.front(), "a level's size",
                                                 {1, limits::kBlockEntries});
  Layout layout{word.above};
  layout.levels.push_back(level);
  return layout;
}

static Value cast(const BuiltinCall &call, const TensorType &type) {
  call.requireCount(1, 1);
  const Tensor converted = mapEntries(call.builder, call.tensor(0),
                                      [&](Operand entry) { return call.builder.cast(entry, type.scalar); });
  return type.shape.empty() ? converted : convert(call.builder, converted, type);
}

Value callBuiltin(Elaborator &elaborator, const Value &callee, const ast::Expression &expression) {
  const BuiltinCall call(elaborator, expression);
  const Builtin *function = callee.as<const Builtin *>() ? *callee.as<const Builtin *>() : nullptr;
  if (!function && !callee.as<Word>() && !callee.as<TensorType>() && !callee.as<Enumeration>())
    Elaborator::expected(expression.operands.front(), "a function", callee);
  if (!function || !function->takesNamedArguments)
    namedValues(call.named, fmt::format("`{}`", call.name), "parameter", {});
  if (const auto *word = callee.as<Word>())
    return addLevel(call, *word);
  if (!function)
    return cast(call, callee.as<TensorType>() ? *callee.as<TensorType>() : TensorType{Type::I32});
  call.requireCount(function->leastArguments, function->mostArguments);
  return function->call(call);
}

} // namespace mote::frontend
