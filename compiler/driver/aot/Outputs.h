// The files that `mote build` leaves.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace mote::aot {

struct Output {
  std::string path, bytes;
};

std::string readFile(const std::string &path);

/// Throws if something is at `path` other than an empty file, or one whose bytes pass the test.
void checkReplaceable(const std::string &path, llvm::function_ref<bool(llvm::StringRef)> isOwn);

/// Renames the files into place once all are written. A process that has the old library loaded keeps it.
void writeTogether(const std::vector<Output> &outputs);

/// A Makefile rule with no recipe. Each source gets an empty rule too, so that it may be deleted.
std::string writeMakeRule(const std::vector<std::string> &targets, const std::vector<std::string> &sources);
/// Whether this is all that a file holds, for a library and its header.
bool isMakeRule(llvm::StringRef text);

} // namespace mote::aot
