#include "python/native/Program.h"

#include <algorithm>

namespace mote::python {

namespace nb = nanobind;

static void raiseSystemExit() {
  const nb::gil_scoped_acquire gil;
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

nb::str decode(std::string_view text) {
  return nb::str(nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace"));
}

Program::Claim::Claim(Program &program) : program(program) {
  if (program.exiting)
    raiseSystemExit();
  if (std::exchange(program.claimed, true))
    throw std::runtime_error("the simulation is in the middle of a call, so it cannot be used from a signal "
                             "handler, from `sys.stdout`, or in a process that was forked meanwhile");
  if (!program.keepsGil)
    released.emplace();
}

Program::Claim::~Claim() {
  released.reset();
  program.claimed = false;
}

Program::Program(const tool::Options &options)
    : keepsGil(options.compile.gpu && options.compile.gpu->emulated), executable([&] {
        std::optional<nb::gil_scoped_release> released;
        if (!keepsGil)
          released.emplace();
        // The compiler folds constants.
        const runtime::DefaultFloatSettings settings;
        return tool::Executable(options, hooks(), tool::Executable::Kernels::All);
      }()) {}

runtime::RunOptions Program::hooks() {
  return {.print =
              [this](std::string_view line) {
                interruption->runPython(
                    [&] { nb::module_::import_("builtins").attr("print")(decode(line)); });
              },
          .poll =
              [this] {
                if (exiting)
                  raiseSystemExit();
                interruption->poll();
              }};
}

nb::bytes Program::call(const std::string &kernel, const nb::bytes &arguments, size_t resultEntries) {
  std::vector<uint64_t> given(arguments.size() / sizeof(uint64_t)), results(resultEntries);
  std::copy_n(arguments.c_str(), given.size() * sizeof(uint64_t), reinterpret_cast<char *>(given.data()));
  Interruption::Clock::duration &longest = longestCalls[kernel];
  Interruption watch(longest);
  try {
    use([&](runtime::Program &program) {
      interruption = &watch;
      program.call(kernel, given, results);
    });
  } catch (const std::exception &) {
    watch.finish(/*stateIsLost=*/true);
    throw;
  }
  longest = std::max(longest, watch.elapsed());
  watch.finish(/*stateIsLost=*/false);
  return nb::bytes(results.data(), results.size() * sizeof(uint64_t));
}

} // namespace mote::python
