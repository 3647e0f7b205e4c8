#include "compiler/driver/aot/Library.h"

#include "compiler/driver/aot/CNames.h"
#include "compiler/driver/aot/Linker.h"
#include "compiler/driver/aot/Outputs.h"
#include "compiler/driver/aot/Sources.h"

#include "llvm/Support/FileSystem.h"

namespace mote::aot {

namespace fs = std::filesystem;

void buildLibrary(const CompileOptions &compile, const LibraryOptions &library) {
  if (compile.gpu && compile.gpu->api == GpuApi::Emulator)
    throw std::runtime_error(
        "the runtime library has no GPU emulator; build for `--target cuda`, `opencl` or `cpu`, or use "
        "`mote run --target cuda-emulated`");
  Compilation compilation(compile);
  std::vector<std::string> sources = compilation.sourceNames();
  std::erase_if(sources, [](const std::string &source) { return !llvm::sys::fs::is_regular_file(source); });

  const std::string name = choosePrefix(library.name, compile.path), soname = "lib" + name + ".so";
  const std::string libraryPath = fs::path(library.folder) / soname,
                    headerPath = fs::path(library.folder) / (name + ".h");
  // Only a built library both calls the runtime and has this function; the runtime and a host have one each.
  checkReplaceable(libraryPath, [&](llvm::StringRef bytes) {
    return bytes.contains("moteLastError") && bytes.contains(name + "_create_checked");
  });
  checkReplaceable(headerPath, [](llvm::StringRef bytes) { return bytes.contains(kHeaderMark); });
  checkReplaceable(library.dependencyFile, isMakeRule);
  const Linker linker;

  const ProgramObject object(std::move(compilation).compile({}).object);
  const Interface interface = makeInterface(object.description, name);
  const std::string header = writeHeader(name, compile.path, interface),
                    glue = writeGlue(name, header, interface, object, findTarget(compile.cpu, compile.lanes));
  std::vector<Output> outputs{{headerPath, header},
                              {libraryPath, linker.link(soname, glue, object.bytes, interface.functions)}};
  if (!library.dependencyFile.empty())
    outputs.push_back({library.dependencyFile, writeMakeRule({libraryPath, headerPath}, sources)});

  std::error_code error;
  fs::create_directories(library.folder, error);
  if (error)
    throw std::system_error(error, "cannot make the folder " + library.folder);
  writeTogether(outputs);
}

} // namespace mote::aot
