#include "compiler/driver/Jit.h"

#include "compiler/driver/Expect.h"
#include "compiler/driver/VectorMath.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Object/SymbolSize.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

namespace mote {

Jit::Jit(std::string_view object) : jit(expect(llvm::orc::LLJITBuilder().create(), "cannot start the JIT")) {
  // The process's own symbols, which include libm's, are found by default.
  if (jit->getTargetTriple().getArch() == llvm::Triple::x86_64)
    jit->getMainJITDylib().addToLinkOrder(
        expect(jit->loadPlatformDynamicLibrary(kGlibcVectorMath), "cannot load glibc's vector math"));
  if (const std::optional<std::string> sleef = findNeededSleef())
    jit->getMainJITDylib().addToLinkOrder(
        expect(jit->loadPlatformDynamicLibrary(sleef->c_str()), "cannot load SLEEF"));
  expect(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)), "cannot load the compiled code");
}

Jit::~Jit() = default;

void *Jit::find(const std::string &symbol) const {
  return expect(jit->lookup(symbol), "cannot link the compiled code").toPtr<void *>();
}

void Jit::writePerfMap(std::string_view object) const {
  const auto file = expect(llvm::object::ObjectFile::createObjectFile({llvm::StringRef(object), ""}),
                           "cannot read the compiled code");
  const std::string path = llvm::formatv("/tmp/perf-{0}.map", llvm::sys::Process::getProcessId());
  std::error_code error;
  llvm::raw_fd_ostream map(path, error, llvm::sys::fs::OF_Append);
  if (error)
    throw std::system_error(error, "cannot write " + path);
  for (const auto &[symbol, bytes] : llvm::object::computeSymbolSizes(*file)) {
    const std::string name = expect(symbol.getName(), "cannot read a symbol").str();
    if (bytes > 0 && (expect(symbol.getFlags(), "cannot read a symbol") & llvm::object::SymbolRef::SF_Global))
      map << llvm::formatv("{0:x-} {1:x-} {2}\n", reinterpret_cast<uintptr_t>(find(name)), bytes, name);
  }
}

} // namespace mote
