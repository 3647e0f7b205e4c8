#include "compiler/driver/LibraryFolder.h"

#include <dlfcn.h>
#include <link.h>

namespace mote {

std::filesystem::path findLibraryFolder() {
  namespace fs = std::filesystem;
  static constexpr char kLandmark = 0;
  Dl_info info{};
  link_map *object = nullptr;
  dladdr1(&kLandmark, &info, reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP);
  // The loader has no name for the executable.
  return *object->l_name ? fs::canonical(object->l_name).parent_path()
                         : fs::canonical("/proc/self/exe").parent_path().parent_path() / "lib";
}

} // namespace mote
