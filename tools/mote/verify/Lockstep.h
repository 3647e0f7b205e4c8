// Runs the optimized build of a program, and after each of its loops brings the plain build to the same
// point, compares the two, and gives the plain one the optimized one's state. So no difference outlives one
// loop, however chaotic the program is, and the optimized build runs as it always does.
//
// Builds with noise in their floats follow along in the same way. How far they stray from the plain build is
// what rounding can explain.
#pragma once

#include "tools/mote/Options.h"
#include "tools/mote/verify/Reference.h"
#include "tools/mote/verify/StateComparison.h"

#include <deque>

namespace mote::tool {

struct Finding {
  Difference difference;
  enum class Place : uint8_t { InLoop, BeforeLoop, InOrBeforeLoop, AtCheck, KernelEnd };
  Place place{};
  /// The loop as written, or the error that only one build has. Empty at a kernel's end.
  abi::Trace trace;
  /// The loops as written that ran as one with it, itself included.
  std::vector<abi::Trace> together;
  /// The optimized loop left the column as it was.
  bool neverStored = false;
};

class Lockstep {
public:
  /// `print` gets the optimized build's lines.
  Lockstep(const Options &options, Watch watch, std::function<void(std::string_view)> print);

  const Session &optimized() const { return session; }
  /// Calls a kernel, if the program has it, until the builds differ. Throws an error that both have.
  std::optional<Finding> call(const std::string &kernel);

  const Tally &values() const { return tally; }
  int64_t loopsCompared() const { return loopCount; }
  int64_t linesCompared() const { return lineCount; }

private:
  void receive(std::string_view line);
  /// These end the kernel call if the builds differ. `loop` is the optimized loop that has just ended, or
  /// null at the kernel's end.
  void catchUp(const LoopReport *loop);
  void compare(const LoopReport *loop);
  void checkSameCells(const abi::OwnerView &grid, const LoopReport *loop);
  void judge(const std::vector<Difference> &differences, const LoopReport *loop);

  std::optional<Finding> compareErrors(const runtime::RunError &error);
  StateVersions read(const abi::OwnerView &part, const LoopReport *loop);
  void passOn(const abi::OwnerView &part, const StateVersions &versions);
  Finding locate(const Difference &difference, const LoopReport *loop) const;
  std::optional<size_t> findWriter(const Difference &difference) const;

  std::function<void(std::string_view)> print;
  Session session;
  std::vector<abi::OwnerView> parts;
  Jit plainCode, perturbedCode;
  Reference plain;
  std::deque<Reference> perturbed;

  std::vector<std::string> lines;
  /// By column: stores that the optimized build has left out, which is right if nothing needs them.
  std::map<std::string, Finding> unstored;
  Tally tally;
  int64_t loopCount = 0, lineCount = 0;
};

} // namespace mote::tool
