// Links object code into this process.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace mote {

/// The code may call libm and the libraries of VectorMath.h. Exceptions can unwind through it.
class Jit {
public:
  explicit Jit(std::string_view object);
  ~Jit();

  /// The address of an exported symbol, which is valid for as long as this object.
  void *find(const std::string &symbol) const;

  /// Adds the functions of the object that was linked to the file from which `perf` takes their names.
  void writePerfMap(std::string_view object) const;

private:
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

} // namespace mote
