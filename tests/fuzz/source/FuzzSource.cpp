// A libFuzzer target: any bytes give a checked program or errors, in bounded time and memory.
#include "compiler/frontend/sema/Observer.h"
#include "compiler/frontend/sema/Sema.h"
#include "compiler/frontend/syntax/Parser.h"

using namespace mote::frontend;

namespace {

/// Makes the checker go on past syntax errors, so that every input reaches it.
struct Editor final : Observer {
  void sawName(Location, Location, const Value &) override {}
  void sawImport(Location, const Source &) override {}
};

} // namespace

/// An import with no `/` can only name a file of the folder imports/.
static bool reachesOtherFolders(const ast::Declaration &declaration) {
  if (declaration.kind != ast::Declaration::Kind::Import)
    return false;
  const auto *path = std::get_if<std::string>(&declaration.value->literal);
  return path && llvm::StringRef(*path).contains('/');
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  const Source source(MOTE_IMPORTS "/main.mote", {bytes, size});
  Diagnostics diagnostics(llvm::nulls());
  try {
    const ast::File file = Parser::parseSoundParts(source, diagnostics);
    if (llvm::any_of(file.declarations, reachesOtherFolders))
      return 0;
    ast::print(file, llvm::nulls());
  } catch (const Refusal &) {
    return 0;
  }
  CheckedProgram program;
  Editor editor;
  checkProgram(source.name, {.text = source.text, .observer = &editor}, diagnostics, program);
  return 0;
}
