#include "compiler/driver/aot/CNames.h"

#include "compiler/driver/aot/RuntimeFacts.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <gnu/lib-names.h>

namespace mote::aot {
namespace {

/// Every name has an underscore after its prefix, so no other keyword or common type can come up.
constexpr std::array kReserved{
    "and_eq",       "char16_t",      "char32_t",         "char8_t",      "co_await",      "co_return",
    "co_yield",     "const_cast",    "contract_assert",  "dynamic_cast", "int32_t",       "int64_t",
    "not_eq",       "or_eq",         "reinterpret_cast", "size_t",       "static_assert", "static_cast",
    "thread_local", "typeof_unqual", "uint64_t",         "wchar_t",      "xor_eq"};

} // namespace

std::string toIdentifier(std::string_view name) {
  std::string spaced(name);
  std::ranges::replace_if(spaced, [](char c) { return !llvm::isAlnum(c); }, ' ');
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(spaced, words);
  const std::string identifier = llvm::join(words, "_");
  return !identifier.empty() && llvm::isDigit(identifier.front()) ? "mote_" + identifier : identifier;
}

std::string toCommentText(std::string_view text) {
  // These could end a comment, or with a trigraph splice its lines.
  const auto isUnsafe = [](char c) { return !llvm::isPrint(c) || c == '*' || c == '?' || c == '\\'; };
  std::string safe(text);
  std::ranges::replace_if(safe, isUnsafe, '_');
  return safe;
}

std::string toStringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text)
    literal += llvm::isAlnum(c) || c == '_' ? std::string(1, c) : fmt::format("\\{:03o}", uint8_t(c));
  return literal + '"';
}

std::string choosePrefix(const std::string &requested, const std::string &sourcePath) {
  const std::string prefix = toIdentifier(requested.empty() ? llvm::sys::path::stem(sourcePath) : requested);
  if (!requested.empty() && prefix != requested)
    throw std::runtime_error(fmt::format(
        "`{}` cannot start C names: use ASCII letters, then digits and single underscores too", requested));
  if (prefix.empty())
    throw std::runtime_error(fmt::format("no C name can be made of `{}`; give one with --name", sourcePath));
  if (kRuntimeFile.starts_with(fmt::format("lib{}.", prefix)))
    throw std::runtime_error(fmt::format("`{}` is the runtime's name; give another with --name", prefix));
  return prefix;
}

void checkNotReserved(const std::string &identifier) {
  static void *const libc = dlopen(LIBC_SO, RTLD_LAZY);
  if (llvm::is_contained(kReserved, identifier) || dlsym(libc, identifier.c_str()))
    throw std::runtime_error(fmt::format(
        "the library would define `{}`, which C or C++ has already; give it another name with --name",
        identifier));
}

std::string NameScope::claim(std::string_view name) {
  const std::string identifier = toIdentifier(name);
  std::string choice = identifier;
  for (int attempt = 1; !taken.insert(choice).second; ++attempt)
    choice = attempt == 1 ? identifier + "_" : fmt::format("{}_{}_", identifier, attempt);
  return choice;
}

} // namespace mote::aot
