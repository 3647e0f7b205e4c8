// Prints what the front end makes of a source file, before any pass has run.
#include "compiler/frontend/irgen/Frontend.h"

#include "mlir/IR/Verifier.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

namespace cl = llvm::cl;

enum class Width : uint8_t { F32 = 32, F64 = 64 };

int main(int argc, char **argv) {
  const llvm::InitLLVM init(argc, argv);
  cl::OptionCategory category("Options");
  cl::opt<std::string> path(cl::Positional, cl::Required, cl::desc("FILE"), cl::cat(category));
  cl::list<std::string> definitions("D", cl::Prefix, cl::value_desc("name=value"),
                                    cl::desc("Set a param or a global var"), cl::cat(category));
  cl::opt<Width> real(
      "real", cl::desc("The default float"), cl::cat(category),
      cl::values(clEnumValN(Width::F32, "f32", "32 bits"), clEnumValN(Width::F64, "f64", "64 bits")));
  cl::opt<bool> syntaxTree("ast", cl::desc("Print the syntax tree instead of the IR"), cl::cat(category));
  cl::opt<bool> locations("locations", cl::desc("Print each op's place in the source"), cl::cat(category));
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(argc, argv, "Translates a Mote program to the mote dialect\n");
  if (syntaxTree)
    return mlir::failed(mote::printSyntaxTree(path, llvm::outs(), llvm::errs())) ? 1 : 0;

  mote::frontend::Settings options{{definitions.begin(), definitions.end()}};
  if (real.getNumOccurrences() > 0)
    options.realBits = unsigned(real.getValue());
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  const mlir::OwningOpRef<mlir::ModuleOp> module =
      mote::compileToDialect(context, path, options, llvm::errs());
  if (!module)
    return 1;
  if (mlir::failed(mlir::verify(*module)))
    llvm::reportFatalInternalError("the front end built invalid IR");
  mlir::ModuleOp(*module).print(llvm::outs(),
                                mlir::OpPrintingFlags().enableDebugInfo(locations).useLocalScope());
  llvm::outs() << '\n';
  return 0;
}
