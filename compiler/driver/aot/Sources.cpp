#include "compiler/driver/aot/Sources.h"

#include "compiler/driver/aot/CNames.h"
#include "compiler/driver/aot/RuntimeFacts.h"

#include "llvm/Support/Path.h"

#include <fmt/format.h>

namespace mote::aot {

std::string writeHeader(const std::string &name, const std::string &sourcePath, const Interface &interface) {
  return fmt::format(R"({mark} from {source}, and replaced by the next build. Link with -l{name}.
 *
 * An array holds its elements one after another, each tensor row by row. Its `length` counts numbers, not
 * elements or bytes, and must be exact. A kernel's results and `first_id` may be null. A program serves one call
 * at a time, from any thread. */
#ifndef MOTE_PROGRAM_{name}_H
#define MOTE_PROGRAM_{name}_H

{types}
#ifdef __cplusplus
extern "C" {{
#endif

{declarations}
#ifdef __cplusplus
}}
#endif

#endif
)",
                     fmt::arg("mark", kHeaderMark), fmt::arg("name", name),
                     fmt::arg("source", toCommentText(llvm::sys::path::filename(sourcePath))),
                     fmt::arg("types", kTypesHeader), fmt::arg("declarations", interface.declarations));
}

std::string writeGlue(const std::string &name, const std::string &header, const Interface &interface,
                      const ProgramObject &object, const Target &target) {
  std::string externals, table;
  for (const ProgramObject::Symbol &symbol : object.symbols) {
    externals += fmt::format("extern const char {}[];\n", symbol.identifier);
    table += fmt::format("{{{}, {}}},\n", toStringLiteral(symbol.name), symbol.identifier);
  }
  return fmt::format(R"({}
#include "Runtime.h"
{}
static const MoteSymbol symbols[] = {{{}}};
static const MoteCode code = {{"{}", "{}", "{}", "{}", "{}", symbols, {}}};
{})",
                     header, externals, table, kRuntimeAbi, name, interface.signature, target.cpu,
                     target.features, object.symbols.size(), interface.definitions);
}

} // namespace mote::aot
