#include "compiler/driver/aot/ProgramObject.h"

#include "compiler/driver/Expect.h"
#include "compiler/driver/aot/CNames.h"

#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ObjectFile.h"

#include <fmt/format.h>

namespace mote::aot {

using llvm::object::SymbolRef;

static constexpr const char *kUnreadable = "cannot read the compiled code";

static const char *textAt(const SymbolRef &symbol) {
  const llvm::StringRef section =
      expect(expect(symbol.getSection(), kUnreadable)->getContents(), kUnreadable);
  return section.data() + expect(symbol.getValue(), kUnreadable);
}

ProgramObject::ProgramObject(std::string_view compiled) {
  const auto file =
      expect(llvm::object::ObjectFile::createObjectFile({llvm::StringRef(compiled), ""}), kUnreadable);
  for (const SymbolRef &symbol : file->symbols()) {
    const uint32_t flags = expect(symbol.getFlags(), kUnreadable);
    if (!(flags & SymbolRef::SF_Global) || flags & SymbolRef::SF_Undefined)
      continue;
    const std::string name = expect(symbol.getName(), kUnreadable).str();
    // The number makes it unique, and the rest is for profilers.
    symbols.push_back({name, fmt::format("{}__{}", toIdentifier(name), symbols.size())});
    if (name == abi::kDescriptionSymbol)
      description = abi::fromJson(textAt(symbol));
  }

  llvm::objcopy::ConfigManager config;
  for (const auto &[name, identifier] : symbols)
    config.Common.SymbolsToRename[name] = identifier;
  llvm::raw_string_ostream out(bytes);
  expect(llvm::objcopy::executeObjcopyOnBinary(config, *file, out),
         "cannot rename the compiled code's symbols");
}

} // namespace mote::aot
