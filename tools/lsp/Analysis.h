// What the compiler has to say about one version of one file.
#pragma once

#include "compiler/frontend/sema/Sema.h"
#include "runtime/abi/Description.h"
#include "tools/lsp/NameIndex.h"

namespace mote::lsp {

class Analysis {
public:
  struct Error {
    /// In the main file: the error's own place, or the call or import that leads to it. Else nowhere.
    frontend::Location shownAt;
    frontend::Problem problem;
  };

  struct Hover {
    frontend::Location where;
    std::string markdown;
  };

  /// `settings.text` is the file's text. Needs `limits::kStackBytes` of stack.
  Analysis(std::string path, frontend::Settings settings);
  Analysis(const Analysis &) = delete;

  /// Null if the text is too long to be read.
  const frontend::Source *source() const { return program.sources.empty() ? nullptr : &program.sources[0]; }
  llvm::ArrayRef<Error> errors() const { return reported; }
  /// Whether a change to the file with this identity could change the result.
  bool dependsOn(llvm::StringRef identity) const;

  llvm::ArrayRef<frontend::Location> declarationsAt(uint32_t offset) const;
  /// The first hover on a parallel loop runs the optimizer.
  std::optional<Hover> hoverAt(uint32_t offset);

private:
  void addError(const frontend::Problem &problem);
  void readSyntax();
  /// The head of a parallel loop at `offset`, or a call there of a `fn` that has such a loop. Else nowhere.
  frontend::Location parallelLoopAt(uint32_t offset) const;
  const std::vector<abi::Loop> &compileLoops();
  std::string remarksOn(frontend::Location loop);

  std::string path;
  frontend::Settings settings;
  frontend::CheckedProgram program;
  NameIndex index{program};
  std::vector<Error> reported;
  std::optional<std::vector<abi::Loop>> compiledLoops;
};

} // namespace mote::lsp
