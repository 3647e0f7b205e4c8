// The built-in functions that format text: `print`, `assert`, and those that name a file.
#include "compiler/frontend/sema/Builtins.h"

#include "compiler/frontend/support/Limits.h"
#include "runtime/abi/Description.h"

#include "llvm/Support/Regex.h"

namespace mote::frontend {
namespace {

using llvm::StringRef;

/// What follows the colon in an f-string, in Python's notation.
struct FormatSpec {
  static std::optional<FormatSpec> parse(StringRef text) {
    static const llvm::Regex pattern(
        "^(([ -~]?)([<>^=]))?([-+ ]?z?#?0?)([0-9]*)([,_]?)(\\.([0-9]+))?([bdeEfFgGosxX%]?)$");
    llvm::SmallVector<StringRef> groups;
    if (!pattern.match(text, &groups))
      return std::nullopt;
    FormatSpec spec{.fill = groups[2].empty() ? ' ' : groups[2].front(),
                    .align = groups[3].empty() ? '<' : groups[3].front(),
                    .isNumeric = !groups[4].empty() || !groups[6].empty() || groups[3] == "=",
                    .hasPrecision = !groups[7].empty(),
                    .style = groups[9]};
    const auto readSize = [](StringRef digits, size_t &size) {
      return digits.empty() || (!digits.getAsInteger(10, size) && size <= limits::kFormatWidth);
    };
    size_t precision = 0;
    return readSize(groups[5], spec.width) && readSize(groups[8], precision) ? std::optional(spec)
                                                                             : std::nullopt;
  }

  bool showsFloat() const { return !style.empty() && StringRef("eEfFgG%").contains(style); }
  bool suitsText() const { return !isNumeric && !hasPrecision && (style.empty() || style == "s"); }

  bool suits(Type type) const {
    if (type == Type::Bool)
      return suitsText() && style.empty();
    return showsFloat() || (isFloat(type) ? style.empty() : !hasPrecision && style != "s");
  }

  std::string pad(const std::string &text) const {
    const size_t room = width - std::min(width, text.size());
    const size_t before = align == '>' ? room : align == '^' ? room / 2 : 0;
    return std::string(before, fill) + text + std::string(room - before, fill);
  }

  char fill;
  char align;
  size_t width = 0;
  bool isNumeric;
  bool hasPrecision;
  StringRef style;
};

/// Builds the format and operands of a statement.
class Message {
public:
  explicit Message(Elaborator &elaborator) : elaborator(elaborator) {}

  void addText(StringRef text) {
    elaborator.builder.spend(text.size());
    for (const char character : text)
      format.append(character == '{' || character == '}' ? 2 : 1, character);
  }

  void add(const ast::Expression &expression) {
    if (expression.kind == ast::Expression::Kind::FormatString) {
      for (const ast::Expression &piece : expression.operands)
        add(piece);
    } else if (expression.kind == ast::Expression::Kind::Interpolation) {
      addValue(expression.operands.front(), std::get<std::string>(expression.literal));
    } else {
      addValue(expression, "");
    }
  }

  std::string format;
  Operands values;

private:
  void addValue(const ast::Expression &expression, StringRef specText) {
    Builder &builder = elaborator.builder;
    const auto place = builder.at(expression.where);
    const Value value = elaborator.value(expression);
    const auto *text = value.as<std::string>();
    const auto *tensor = value.as<Tensor>();
    if (!text && !tensor)
      Elaborator::expected(expression, "a number, tensor or string", value);
    const std::optional<FormatSpec> spec = FormatSpec::parse(specText);
    if (!spec || !(text ? spec->suitsText() : spec->suits(tensor->type())))
      throw builder.problem(Diag::BadFormat, specText, describe(value));
    if (text)
      return addText(spec->pad(*text));

    Type type = builder.sized(tensor->type(), tensor->entries);
    const bool isFloatConstant = tensor->type() == Type::AnyFloat && tensor->isConstant();
    if (isFloatConstant || (isInteger(type) && spec->showsFloat()))
      type = Type::F64;
    values.append(convert(builder, *tensor, {type, tensor->shape}).entries);
    addHoles(tensor->shape, specText.empty() ? "{}" : fmt::format("{{:{}}}", specText));
  }

  void addHoles(llvm::ArrayRef<int64_t> shape, const std::string &hole) {
    if (shape.empty()) {
      format += hole;
      return;
    }
    for (int64_t row = 0; row < shape.front(); ++row) {
      format += row == 0 ? "[" : ", ";
      addHoles(shape.drop_front(), hole);
    }
    format += ']';
  }

  Elaborator &elaborator;
};

Value print(const BuiltinCall &call) {
  Message message(call.elaborator);
  for (const auto [position, argument] : llvm::enumerate(call.positional)) {
    message.addText(position == 0 ? "" : " ");
    message.add(argument);
  }
  call.builder.add(Statement::Kind::Print, message.values).format = message.format;
  return Nothing{};
}

Value assertion(const BuiltinCall &call) {
  Builder &builder = call.builder;
  const Operand holds = call.elaborator.condition(call.positional.front());
  Message message(call.elaborator);
  message.addText("assertion failed: ");
  // As in Python, the message is worked out only if the assertion fails.
  Block details;
  {
    const auto restore = builder.saveCursor();
    builder.enter(details);
    if (call.positional.size() == 2)
      message.add(call.positional.back());
    else
      message.addText(call.positional.front().where.text());
  }
  const auto restore = builder.saveCursor();
  if (!details.empty())
    builder.enterIf(builder.logicalNot(holds));
  builder.splice(details);
  builder.check(holds, message.format, message.values);
  return Nothing{};
}

/// The file's name is the last positional argument.
Statement &useFile(const BuiltinCall &call, Statement::Kind kind, const Owner &owner) {
  call.requireSerial();
  const ast::Expression &path = call.positional.back();
  if (path.kind != ast::Expression::Kind::FormatString)
    if (const Value text = call.elaborator.value(path); !text.as<std::string>())
      call.expected(1, "a file's name", text);
  Message message(call.elaborator);
  message.add(path);
  Statement &statement = call.builder.add(kind, owner, message.values);
  statement.format = message.format;
  return statement;
}

Statement &transferFile(const BuiltinCall &call, Statement::Kind kind) {
  const Value found = call.elaborator.value(call.positional.front());
  if (!found.asOwner())
    call.expected(0, "a set or a grid", found);
  return useFile(call, kind, *found.asOwner());
}

Value loadDistance(const BuiltinCall &call) {
  Builder &builder = call.builder;
  const Value found = call.elaborator.value(call.positional.front());
  const Variable *field = found.asField();
  const auto rank = int64_t(field ? field->owner->shape.size() : 0);
  if (rank < 2 || rank > 3 || field->owner->isSparse() || !isFloat(field->type.scalar) ||
      !field->type.shape.empty())
    call.expected(0, "a field of one float, in a dense grid of 2 or 3 axes", found);

  const auto options = namedValues(call.named, "`load_distance`", "option",
                                   {"scale", "rotation", "offset", "thickness", "up"});
  Operands placement;
  // In 2-D an option may leave out the third axis, which then has its default.
  const auto add = [&](StringRef name, const Shape &shape, llvm::function_ref<double(int64_t)> byDefault) {
    const ast::Expression *option = options.lookup(name);
    const auto place = builder.at(option ? option->where : builder.cursor.where);
    const Tensor given = option ? call.elaborator.tensor(*option) : Tensor(integer(0));
    const Shape planar(shape.size(), rank);
    const bool isPlanar = !given.isScalar() && given.shape == planar;
    if (option && shape.size() == 2 && given.isScalar())
      Elaborator::expected(*option, "a matrix", given);
    const Tensor numbers = convert(builder, given, {Type::F64, isPlanar ? planar : shape});
    const int64_t side = isPlanar ? rank : 3;
    for (int64_t entry = 0; entry < entryCount(shape); ++entry)
      placement.push_back(option && entry / 3 < side && entry % 3 < side
                              ? numbers.entries[entry / 3 * side + entry % 3]
                              : builder.widen(floating(byDefault(entry)), Type::F64));
  };
  add("scale", {3}, [](int64_t) { return 1; });
  add("rotation", {3, 3}, [](int64_t entry) { return entry % 4 == 0; });
  add("offset", {3}, [](int64_t) { return 0; });
  add("thickness", {}, [](int64_t) { return 0; });
  const ast::Expression *up = options.lookup("up");
  placement.push_back(builder.widen(
      integer(up ? call.elaborator.constantInteger(*up, "`up`", {0, rank - 1}) : 1), Type::F64));

  Statement &statement = useFile(call, Statement::Kind::LoadDistance, *field->owner);
  statement.variable = field;
  statement.operands.append(placement);
  return Nothing{};
}

Value save(const BuiltinCall &call) {
  transferFile(call, Statement::Kind::SaveFile);
  return Nothing{};
}

/// A string, or a list of them.
std::vector<std::string> columnNames(Elaborator &elaborator, const ast::Expression &given) {
  const bool isList = given.kind == ast::Expression::Kind::List;
  std::vector<std::string> names;
  for (const ast::Expression &each : isList ? llvm::ArrayRef(given.operands) : llvm::ArrayRef(given)) {
    const Value name = elaborator.value(each);
    if (!name.as<std::string>())
      Elaborator::expected(each, "a column's name", name);
    names.push_back(*name.as<std::string>());
  }
  return names;
}

Value load(const BuiltinCall &call) {
  Statement &statement = transferFile(call, Statement::Kind::LoadFile);
  const Owner &owner = *statement.owner;
  const StringRef key = owner.isGrid() ? "index" : "id";
  std::vector<StringRef> options{abi::kIgnoreOption, key};
  for (const Variable *field : owner.fields)
    options.push_back(shortName(*field));
  namedValues(call.named, describe(&owner), "field", options);
  for (const ast::Expression &argument : call.named) {
    const StringRef option = argument.token.text();
    // Editors learn from this which field is meant.
    if (option != abi::kIgnoreOption && option != key)
      call.elaborator.fieldOf(owner, argument.token.where);
    statement.columnNames.emplace_back(option, columnNames(call.elaborator, argument.operands.front()));
  }
  return Nothing{};
}

constexpr Builtin kFunctions[] = {
    {"print", 0, kAnyNumber, print},
    {"assert", 1, 2, assertion},
    {"save", 2, 2, save},
    {"load", 2, 2, load, /*takesNamedArguments=*/true},
    {"load_distance", 2, 2, loadDistance, /*takesNamedArguments=*/true},
};

} // namespace

llvm::ArrayRef<Builtin> messageBuiltins() { return kFunctions; }

} // namespace mote::frontend
