#include "compiler/driver/Jit.h"

#include "compiler/driver/Expect.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace mote {

Jit::Jit(std::string_view object) : jit(expect(llvm::orc::LLJITBuilder().create(), "cannot start the JIT")) {
  // The process's own symbols, which include libm's, are found by default.
  if (jit->getTargetTriple().getArch() == llvm::Triple::x86_64)
    jit->getMainJITDylib().addToLinkOrder(
        expect(jit->loadPlatformDynamicLibrary("libmvec.so.1"), "cannot load glibc's vector math"));
  expect(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)), "cannot load the compiled code");
}

Jit::~Jit() = default;

void *Jit::find(const std::string &symbol) const {
  return expect(jit->lookup(symbol), "cannot link the compiled code").toPtr<void *>();
}

} // namespace mote
