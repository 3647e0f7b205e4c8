#include "compiler/driver/VectorMath.h"

#include "llvm/IR/DerivedTypes.h"
#include "llvm/IR/Module.h"

#include <dlfcn.h>
#include <filesystem>
#include <fmt/format.h>
#include <sleef.h>

namespace mote {
namespace {

/// What starts the names of the vector ABI, such as `_ZGVdN8v_tanhf`.
constexpr llvm::StringLiteral kVectorPrefix = "_ZGV";

bool glibcLacks(const std::string &function) {
  static void *const library = dlopen(kGlibcVectorMath, RTLD_LAZY);
  return library && !dlsym(library, function.c_str());
}

/// Such as `Sleef_tanhf8_u35`: the fastest that is within 4 ULP, as glibc's are.
std::string nameInSleef(const llvm::Function &function) {
  const auto *type = llvm::cast<llvm::FixedVectorType>(function.getReturnType());
  const bool isSingle = type->getElementType()->isFloatTy();
  const llvm::StringRef name = function.getName().rsplit('_').second.drop_back(isSingle ? 1 : 0);
  const bool onlyPrecise = llvm::is_contained<llvm::StringRef>({"erf", "exp", "log10", "pow"}, name);
  const int tenthsOfUlp = name == "erfc" ? 15 : onlyPrecise ? 10 : 35;
  return fmt::format("Sleef_{}{}{}_u{}", name.str(), isSingle ? 'f' : 'd', type->getNumElements(),
                     tenthsOfUlp);
}

} // namespace

std::optional<std::string> findNeededSleef() {
  // The functions of glibc 2.35 all came at once.
  if (!glibcLacks("_ZGVbN2v_tan"))
    return std::nullopt;
  Dl_info sleef{};
  dladdr(reinterpret_cast<void *>(&Sleef_tan_u35), &sleef);
  return std::filesystem::canonical(sleef.dli_fname);
}

void replaceMissingVectorMath(llvm::Module &module) {
  for (llvm::Function &function : module)
    if (function.isDeclaration() && function.getName().starts_with(kVectorPrefix) &&
        glibcLacks(function.getName().str()))
      function.setName(nameInSleef(function));
}

} // namespace mote
