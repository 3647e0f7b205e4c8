#include "tools/session/EarlierFiles.h"

#include "tools/session/Tell.h"

#include <set>

namespace mote::tool {

namespace fs = std::filesystem;

void moveEarlierFileAside(const fs::path &path) {
  static std::set<fs::path> saved;
  // Saving replaces a link itself, so only the folder's links are followed.
  const fs::path place = fs::path(identityOf(fs::absolute(path).parent_path())) / path.filename();
  if (!saved.insert(place).second || !fs::is_regular_file(path))
    return;
  fs::path aside = path;
  for (int64_t number = 1; fs::exists(fs::symlink_status(aside)); ++number)
    aside = fs::path(path).replace_extension(fmt::format(".old{}{}", number, path.extension().string()));
  fs::rename(path, aside);
  tell("mote: note: the earlier {} is now {}; --overwrite would replace it\n", path.string(), aside.string());
}

} // namespace mote::tool
