// Pictures, and their encoding as PNG and animated GIF.
#pragma once

#include "runtime/formats/File.h"

#include <array>
#include <cstdint>
#include <vector>

namespace mote::io {

using Color = std::array<uint8_t, 3>;

struct Image {
  int width = 0, height = 0;
  /// Row by row, from the top.
  std::vector<Color> pixels;
};

std::vector<std::byte> encodePng(const Image &image);
/// Atomically.
void writePng(const std::filesystem::path &path, const Image &image);

/// A loop of `count` pictures of one size. `paint` is called from several threads.
void writeGif(File &file, size_t count, const std::function<Image(size_t)> &paint);

} // namespace mote::io
