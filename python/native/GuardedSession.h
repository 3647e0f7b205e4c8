// A compiled program, for the `mote` package: bytes go in and out, and the package gives them types and
// shapes.
#pragma once

#include "python/native/Interruption.h"
#include "tools/session/Session.h"

#include <atomic>
#include <unordered_map>

namespace mote::python {

/// Text from a user's program or file, which need not be UTF-8.
nanobind::str decode(std::string_view text);

class GuardedSession {
public:
  explicit GuardedSession(const tool::SessionOptions &options);
  GuardedSession(const GuardedSession &) = delete;

  const abi::Description &description() const { return session.program().description(); }
  const std::vector<DerivedKernel> &derivedKernels() const { return session.derivedKernels(); }

  /// Gives `body` the runtime's program, without the GIL.
  template <class Body>
  auto use(Body body) {
    const Claim claim(*this);
    return body(session.program());
  }

  /// Arguments and results take 8 bytes an entry.
  nanobind::bytes call(const std::string &kernel, const nanobind::bytes &arguments, size_t resultEntries);

  /// While this is set, every use raises SystemExit, even a call that has begun.
  std::atomic<bool> exiting = false;

private:
  /// The package's lock makes other threads wait. This refuses what gets past it: the same thread, from a
  /// signal handler or `sys.stdout`, and a process that was forked during a use.
  class Claim {
  public:
    explicit Claim(GuardedSession &guarded);
    ~Claim();

  private:
    GuardedSession &guarded;
    std::optional<nanobind::gil_scoped_release> released;
  };

  runtime::RunOptions hooks();

  /// All programs share the GPU emulator, and the GIL keeps them apart.
  const bool keepsGil;
  bool claimed = false;
  Interruption *interruption = nullptr; ///< Of the call in progress.
  std::unordered_map<std::string, Interruption::Clock::duration> longestCalls;
  tool::Session session;
};

} // namespace mote::python
