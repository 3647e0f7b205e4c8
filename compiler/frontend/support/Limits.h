// The limits past which the front end refuses a program. docs/language.md lists them for users.
#pragma once

#include <cstdint>

namespace mote::frontend::limits {

/// Of one file, and of a program's files together.
inline constexpr int64_t kSourceBytes = 4 << 20;
inline constexpr int64_t kNameLength = 255;
inline constexpr int64_t kReportedErrors = 50;

/// Of blocks and brackets in the source, and of loops and branches once every `fn` and kernel is inlined.
inline constexpr int64_t kNesting = 256;
/// `a + b + c` is three deep.
inline constexpr int64_t kExpressionDepth = 1000;
/// Of statements, expressions, calls and constants that refer to constants, taken together.
inline constexpr int64_t kCheckingDepth = 2000;
/// Room for the depths above, even with a sanitizer's larger frames.
inline constexpr unsigned kStackBytes = 64 << 20;

inline constexpr int64_t kOperations = 250'000;
inline constexpr int64_t kCompileTimeSteps = 20'000'000;
inline constexpr int64_t kImportDepth = 16;
inline constexpr int64_t kImports = 256;
inline constexpr int64_t kKernels = 1024;
/// The fields, parameters or constants of one declaration.
inline constexpr int64_t kMembers = 1024;
/// The entries of all fields and globals.
inline constexpr int64_t kStateEntries = 65'536;

inline constexpr int64_t kTensorRank = 4;
inline constexpr int64_t kTensorEntries = 4096;
inline constexpr int64_t kFormatWidth = 100;

inline constexpr int64_t kParticles = INT32_MAX;
inline constexpr int64_t kParticlesWithWideIds = int64_t{1} << 48;
inline constexpr int64_t kGridRank = 4;
inline constexpr int64_t kGridIndex = int64_t{1} << 30;
/// Leaves byte offsets far from overflow.
inline constexpr int64_t kDenseCells = int64_t{1} << 40;
inline constexpr int64_t kLayoutLevels = 8;
inline constexpr int64_t kBlockEntries = 1 << 24;

} // namespace mote::frontend::limits
