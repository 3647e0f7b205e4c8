#include "compiler/tools/mote/EarlierFiles.h"

#include <fmt/format.h>

#include <set>

namespace mote::tool {

namespace fs = std::filesystem;

void moveEarlierFileAside(const fs::path &path) {
  static std::set<fs::path> saved;
  if (!saved.insert(fs::weakly_canonical(fs::absolute(path))).second || !fs::is_regular_file(path))
    return;
  fs::path aside = path;
  for (int64_t number = 1; fs::exists(aside); ++number)
    aside = fs::path(path).replace_extension(fmt::format(".old{}{}", number, path.extension().string()));
  fs::rename(path, aside);
  fmt::print(stderr, "mote: note: the earlier {} is now {}; --overwrite would replace it\n", path.string(),
             aside.string());
}

} // namespace mote::tool
