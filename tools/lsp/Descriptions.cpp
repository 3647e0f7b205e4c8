#include "tools/lsp/Descriptions.h"

#include "compiler/frontend/sema/Elaborator.h"

#include "llvm/Support/Regex.h"

#include <fmt/format.h>

namespace mote::lsp {

using namespace frontend;
using llvm::StringRef;

static constexpr size_t kMostEntriesShown = 27;
static constexpr size_t kMostBytesShown = 200;

static std::string unquoted(std::string text) {
  std::erase(text, '`');
  return text;
}

static std::string spell(const TensorType &type) { return unquoted(describe(type)); }

static std::string spell(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<Operand> entries) {
  if (shape.empty()) {
    const Constant constant = entries.front().constant;
    if (constant.type == Type::Bool)
      return fmt::to_string(constant.integer != 0);
    if (constant.type == Type::F32)
      return fmt::to_string(float(constant.number));
    return isFloat(constant.type) ? fmt::to_string(constant.number) : fmt::to_string(constant.integer);
  }
  std::vector<std::string> rows;
  for (const size_t stride = entryCount(shape.drop_front()); !entries.empty();
       entries = entries.drop_front(stride))
    rows.push_back(spell(shape.drop_front(), entries.take_front(stride)));
  return fmt::format("[{}]", fmt::join(rows, ", "));
}

static std::string describeTensor(StringRef name, const Tensor &tensor) {
  const std::string typed = fmt::format("{}: {}", name, spell({tensor.type(), tensor.shape}));
  if (!tensor.isConstant() || tensor.entries.size() > kMostEntriesShown)
    return typed;
  return fmt::format("{} = {}", typed, spell(tensor.shape, tensor.entries));
}

static std::string describeOwner(const Owner &owner) {
  std::vector<std::string> fields;
  for (const Variable *field : owner.fields)
    fields.push_back(fmt::format("{}: {}", shortName(*field), spell(field->type)));
  const std::string size = !owner.isGrid()       ? fmt::format("count = {}", owner.count)
                           : owner.shape.empty() ? fmt::format("dim = {}", owner.rank())
                                                 : fmt::format("shape = [{}]", fmt::join(owner.shape, ", "));
  return fmt::format("{} {}({}) {{ {} }}", owner.isGrid() ? "grid" : "particles", owner.name, size,
                     fmt::join(fields, "; "));
}

/// The declaration as written, from its name up to its body. A gradient has none, and ends with its line.
static std::string headOf(StringRef keyword, Location name) {
  int depth = 0;
  const StringRef head = StringRef(name.source->text).substr(name.begin).take_until([&](char letter) {
    depth += (letter == '(') - (letter == ')');
    return letter == '{' || (depth == 0 && StringRef("\n;#").contains(letter));
  });
  return fmt::format("{} {}", keyword, head.rtrim());
}

std::string describeName(StringRef name, const Value &value) {
  if (value.as<Poison>())
    return "";
  if (const auto *tensor = value.as<Tensor>())
    return describeTensor(name, *tensor);
  if (const auto *text = value.as<std::string>(); text && text->size() <= kMostBytesShown)
    return fmt::format("{} = {:?}", name, *text);
  if (const auto *type = value.as<TensorType>())
    return fmt::format("type {} = {}", name, spell(*type));
  if (const Variable *field = value.asField())
    return fmt::format("{}: {}", field->name, spell(field->type));
  if (const Owner *owner = value.asOwner())
    return describeOwner(*owner);
  if (const auto *function = value.as<Function>())
    return headOf("fn", function->entity->declaration->where);
  if (const auto *kernel = value.as<const Kernel *>())
    return headOf("kernel", (*kernel)->where);
  return fmt::format("{}: {}", name, unquoted(describe(value)));
}

std::string commentOn(Location declaration) {
  static const llvm::Regex keywordAtMost("^[[:blank:]]*([a-z]+[[:blank:]]+)?$");
  static const llvm::Regex hashOutsideStrings("^([^#\"']|\"[^\"]*\"|'[^']*')*#(.*)");
  const Source &source = *declaration.source;
  unsigned line = declaration.line();
  if (!keywordAtMost.match(source.line(line).take_front(declaration.column() - 1)))
    return "";
  if (llvm::SmallVector<StringRef> groups; hashOutsideStrings.match(source.line(line), &groups))
    return groups.back().trim().str();
  std::vector<StringRef> above;
  while (--line > 0 && source.line(line).ltrim().starts_with('#'))
    above.push_back(source.line(line).ltrim("# \t"));
  // The opening comment is about the whole file.
  return line == 0 ? "" : fmt::to_string(fmt::join(above.rbegin(), above.rend(), "\n"));
}

std::string escapeMarkdown(StringRef text) {
  std::string escaped;
  bool isInCode = false;
  for (const char character : text) {
    isInCode ^= character == '`';
    if (!isInCode && StringRef("\\*_<[&#~").contains(character))
      escaped += '\\';
    escaped += character;
  }
  return escaped;
}

} // namespace mote::lsp
