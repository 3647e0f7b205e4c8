#include "compiler/driver/Ptxas.h"

#include "compiler/driver/Expect.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/raw_ostream.h"

#include <fmt/format.h>

namespace mote {

static std::string temporaryFile(llvm::StringRef suffix) {
  llvm::SmallString<128> path;
  expect(llvm::errorCodeToError(llvm::sys::fs::createTemporaryFile("mote", suffix, path)),
         "cannot create a temporary file");
  return std::string(path);
}

static std::string runPtxas(const std::string &program, const std::string &ptx, int capability) {
  const std::string input = temporaryFile("ptx"), log = temporaryFile("txt"),
                    arch = fmt::format("-arch=sm_{}", capability);
  const llvm::FileRemover removesInput(input), removesLog(log);
  expect(llvm::writeToOutput(input,
                             [&](llvm::raw_ostream &out) {
                               out << ptx;
                               return llvm::Error::success();
                             }),
         "cannot write the PTX");
  const int status =
      llvm::sys::ExecuteAndWait(program, {program, arch, "--verbose", "-o", "/dev/null", input}, std::nullopt,
                                {std::nullopt, llvm::StringRef(log), llvm::StringRef(log)});
  const std::string report =
      expect(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(log)), "cannot read what ptxas said")
          ->getBuffer()
          .str();
  if (status != 0)
    throw std::runtime_error("ptxas refuses the kernels:\n" + report);
  return report;
}

void addRegisterRemarks(abi::Description &description, const std::string &ptx, int capability) {
  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName("ptxas");
  const std::string report = program ? runPtxas(*program, ptx, capability) : "";
  const llvm::Regex usage("([0-9]+) bytes spill stores[^\n]*\n[^\n]*Used ([0-9]+) registers");
  for (abi::Loop &loop : description.loops) {
    llvm::SmallVector<llvm::StringRef> found;
    if (usage.match(llvm::StringRef(report).split("Function properties for " + loop.function + "\n").second,
                    &found))
      loop.remarks.push_back(fmt::format("{} registers and {} bytes spilled on sm_{}", found[2].str(),
                                         found[1].str(), capability));
    else if (!program)
      loop.remarks.emplace_back("registers and spills are unknown without ptxas on the PATH");
  }
}

} // namespace mote
