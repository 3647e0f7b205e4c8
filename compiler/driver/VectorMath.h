// The libraries behind functions such as `tanh` on x86's vectors. glibc's libmvec is the faster, but before
// version 2.35 it has only exp, log, pow, sin and cos. SLEEF stands in for whatever it lacks.
#pragma once

#include <optional>
#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace mote {

inline constexpr const char *kGlibcVectorMath = "libmvec.so.1";

/// The path of SLEEF's library, if code that is compiled on this machine may call it.
std::optional<std::string> findNeededSleef();

/// Turns the calls of vector functions that this machine's glibc lacks into calls of SLEEF's.
void replaceMissingVectorMath(llvm::Module &module);

} // namespace mote
