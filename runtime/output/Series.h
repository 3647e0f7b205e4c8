// A list of a run's frames with their times, as a file that is complete after every call, even one that
// fails.
#pragma once

#include "runtime/formats/File.h"

#include <memory>
#include <vector>

namespace mote::io {

class Series {
public:
  struct Entry {
    int64_t frame;
    double time;
  };

  /// Lists the files of one set or grid, for ParaView. `fileFrame` says which frame's file serves for a
  /// frame.
  static std::unique_ptr<Series> pvd(const std::filesystem::path &folder, const std::string &name,
                                     const std::string &extension, std::span<const Entry> earlier,
                                     std::function<int64_t(int64_t)> fileFrame = std::identity());
  /// Lists numbers and times, for formats that have no series of their own.
  static std::unique_ptr<Series> csv(const std::filesystem::path &folder, std::span<const Entry> earlier);

  using Speller = std::function<std::string(Entry)>;
  /// Replaces the file at once.
  Series(const std::filesystem::path &path, std::string_view header, Speller spell, std::string footer,
         std::span<const Entry> earlier);

  void add(Entry entry);

private:
  File file;
  Speller spell;
  std::string footer;
  int64_t footerOffset = 0;
};

} // namespace mote::io
