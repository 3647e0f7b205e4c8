#include "compiler/frontend/irgen/Frontend.h"

#include "compiler/frontend/irgen/ModuleEmitter.h"
#include "compiler/frontend/sema/Sema.h"
#include "compiler/frontend/support/Limits.h"
#include "compiler/frontend/syntax/Parser.h"

#include "llvm/Support/thread.h"

namespace mote {

/// The limits on nesting must hold whatever stack the caller's thread has.
static void runWithLargeStack(llvm::function_ref<void()> work) {
  llvm::thread(std::optional(frontend::limits::kStackBytes), work).join();
}

mlir::OwningOpRef<mlir::ModuleOp> compileToDialect(mlir::MLIRContext &context, const std::string &path,
                                                   const frontend::Settings &settings, llvm::raw_ostream &out,
                                                   std::vector<std::string> *sourceNames) {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  runWithLargeStack([&] {
    frontend::Diagnostics diagnostics(out);
    frontend::CheckedProgram program;
    frontend::checkProgram(path, settings, diagnostics, program);
    if (sourceNames)
      for (const frontend::Source &source : program.sources)
        sourceNames->push_back(source.name);
    if (diagnostics.errorCount() == 0)
      module = frontend::emitModule(context, program, path);
  });
  return module;
}

mlir::LogicalResult printSyntaxTree(const std::string &path, llvm::raw_ostream &out,
                                    llvm::raw_ostream &errors) {
  frontend::Diagnostics diagnostics(errors);
  runWithLargeStack([&] {
    std::optional<frontend::Source> source;
    try {
      source = frontend::readSource(path, {});
      if (const std::optional<frontend::ast::File> file = frontend::Parser::parseFile(*source, diagnostics))
        frontend::ast::print(*file, out);
    } catch (const frontend::Problem &problem) {
      diagnostics.report(problem);
    } catch (const frontend::Refusal &refusal) {
      diagnostics.report(refusal.problem);
    }
  });
  return mlir::success(diagnostics.errorCount() == 0);
}

} // namespace mote
