// Makes a shared library with the system's C compiler: $CC, or else `cc`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace mote::aot {

class Linker {
public:
  /// Throws if there is no C compiler, or if the runtime library is not where it is installed: in `../lib`
  /// from the executable or shared object that holds this code, or beside it.
  Linker();

  /// Gives the library's bytes. It exports only `functions`, so that programs cannot bind to each other's
  /// code.
  std::string link(const std::string &soname, const std::string &glue, const std::string &object,
                   const std::vector<std::string> &functions) const;

private:
  std::vector<std::string> compiler;
  std::filesystem::path runtime;
};

} // namespace mote::aot
