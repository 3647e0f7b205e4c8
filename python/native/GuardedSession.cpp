#include "python/native/GuardedSession.h"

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

GuardedSession::Claim::Claim(GuardedSession &guarded) : guarded(guarded) {
  if (guarded.exiting)
    raiseSystemExit();
  if (std::exchange(guarded.claimed, true))
    throw std::runtime_error("the simulation is in the middle of a call, so it cannot be used from a signal "
                             "handler, from `sys.stdout`, or in a process that was forked meanwhile");
  if (!guarded.keepsGil)
    released.emplace();
}

GuardedSession::Claim::~Claim() {
  released.reset();
  guarded.claimed = false;
}

GuardedSession::GuardedSession(const tool::SessionOptions &options)
    : keepsGil(options.compile.gpu && options.compile.gpu->api == GpuApi::Emulator), session([&] {
        std::optional<nb::gil_scoped_release> released;
        if (!keepsGil)
          released.emplace();
        return tool::Session(options, hooks(), tool::Session::Kernels::All);
      }()) {}

runtime::RunOptions GuardedSession::hooks() {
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

nb::bytes GuardedSession::call(const std::string &kernel, const nb::bytes &arguments, size_t resultEntries) {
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
