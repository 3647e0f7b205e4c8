// mote-interpret FILE runs the program's `kernel main()`. A run-time error goes to standard error as three
// lines: the place, the values that its message must hold, and the element. Without one, that has a line per
// sparse grid whose number of blocks is known: its name, and that number.
#include "compiler/frontend/sema/Sema.h"
#include "compiler/frontend/support/Limits.h"
#include "tests/random/interpreter/Interpreter.h"

#include "llvm/Support/thread.h"

using namespace mote::oracle;

/// comparison.py has the same list.
enum Status : uint8_t { Finished, Failed, Invalid, NoVerdict, Broken };

static Status run(const std::string &path) {
  Diagnostics diagnostics(llvm::errs());
  CheckedProgram program;
  checkProgram(path, {}, diagnostics, program);
  const auto entry = std::ranges::find(program.kernels, "main", &Kernel::name);
  if (diagnostics.errorCount() > 0 || entry == program.kernels.end())
    return Invalid;
  try {
    const State state = interpret(program, *entry);
    for (const Owner &grid : program.owners)
      if (const std::optional<size_t> blocks = state.countBlocks(grid))
        fmt::print(stderr, "{} {}\n", grid.name, *blocks);
    return Finished;
  } catch (const Failure &failure) {
    fmt::print(stderr, ":{}:{}: error:\n{}\n{}\n", failure.where.line(), failure.where.column(),
               failure.detail, failure.element.empty() ? "" : "(" + failure.element + ")");
    return Failed;
  } catch (const Undecided &reason) {
    fmt::print(stderr, "{}\n", reason.what());
    return NoVerdict;
  } catch (const std::exception &problem) {
    fmt::print(stderr, "{}\n", problem.what());
    return Broken;
  }
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: mote-interpret FILE\n");
    return Invalid;
  }
  Status status = Broken;
  llvm::thread(std::optional(limits::kStackBytes), [&] { status = run(argv[1]); }).join();
  return status;
}
