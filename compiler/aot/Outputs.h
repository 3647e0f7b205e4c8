// The files that `mote build` leaves.
#pragma once

#include <string>
#include <vector>

namespace mote::aot {

struct Output {
  std::string path, bytes;
};

std::string readFile(const std::string &path);

/// Throws if something is at `path` other than a file that contains `mark`.
void checkReplaceable(const std::string &path, std::string_view mark);

/// Renames the files into place once all are written. A process that has the old library loaded keeps it.
void writeTogether(const std::vector<Output> &outputs);

/// A Makefile rule with no recipe. Each source gets an empty rule too, so that it may be deleted.
std::string writeMakeRule(const std::vector<std::string> &targets, const std::vector<std::string> &sources);

} // namespace mote::aot
