#include "runtime/io/Image.h"

#include <gif_lib.h>
#include <png.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace mote::io {
namespace {

constexpr int kFrameCentiseconds = 4, kLastFrameCentiseconds = 100;

void checkGif(int status) {
  if (status == GIF_ERROR)
    throw std::runtime_error("cannot encode the preview as a GIF");
}

/// One palette for the whole animation, since colours that changed from picture to picture would flicker.
class Palette {
public:
  static constexpr int kSize = 256;

  explicit Palette(const std::vector<Image> &samples) : nearest(size_t{1} << 3 * kBits, -1) {
    // Large areas count only so far, or they would crowd out the other colours. The backdrop is kept exact.
    constexpr int kMaxVotes = 50;
    std::vector<int> votes(nearest.size());
    const Color backdrop = samples.front().pixels.front();
    std::array<std::vector<GifByteType>, 3> channels;
    for (const Image &image : samples)
      for (const Color &color : image.pixels)
        if (++votes[cellOf(color)] <= kMaxVotes)
          for (int channel = 0; channel < 3; ++channel)
            channels[channel].push_back(color[channel]);
    std::vector<GifByteType> unused(channels[0].size());
    int count = kSize - 1;
    checkGif(GifQuantizeBuffer(unused.size(), 1, &count, channels[0].data(), channels[1].data(),
                               channels[2].data(), unused.data(), colors.data()));
    colors.back() = {backdrop[0], backdrop[1], backdrop[2]};
    nearest[cellOf(backdrop)] = kSize - 1;
  }

  GifByteType indexOf(Color color) {
    int16_t &index = nearest[cellOf(color)];
    const auto distance = [&](const GifColorType &other) {
      const int red = other.Red - color[0], green = other.Green - color[1], blue = other.Blue - color[2];
      return red * red + green * green + blue * blue;
    };
    if (index < 0)
      index = static_cast<int16_t>(std::ranges::min_element(colors, {}, distance) - colors.begin());
    return index;
  }

  std::array<GifColorType, kSize> colors{};

private:
  static constexpr int kBits = 6;

  static int cellOf(Color color) {
    int cell = 0;
    for (const int channel : color)
      cell = cell << kBits | channel >> (8 - kBits);
    return cell;
  }

  std::vector<int16_t> nearest;
};

void putLoopForever(GifFileType *gif) {
  constexpr std::string_view kApplication = "NETSCAPE2.0";
  constexpr std::array<GifByteType, 3> kRepeats = {1, 0, 0};
  checkGif(EGifPutExtensionLeader(gif, APPLICATION_EXT_FUNC_CODE));
  checkGif(EGifPutExtensionBlock(gif, kApplication.size(), kApplication.data()));
  checkGif(EGifPutExtensionBlock(gif, kRepeats.size(), kRepeats.data()));
  checkGif(EGifPutExtensionTrailer(gif));
}

void putPicture(GifFileType *gif, const Image &image, Palette &palette, int centiseconds) {
  const GraphicsControlBlock control{DISPOSE_DO_NOT, false, centiseconds, NO_TRANSPARENT_COLOR};
  std::array<GifByteType, 4> extension{};
  EGifGCBToExtension(&control, extension.data());
  checkGif(EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));
  checkGif(EGifPutImageDesc(gif, 0, 0, image.width, image.height, false, nullptr));
  std::vector<GifByteType> indices(image.pixels.size());
  std::ranges::transform(image.pixels, indices.begin(), [&](Color color) { return palette.indexOf(color); });
  checkGif(EGifPutLine(gif, indices.data(), static_cast<int>(indices.size())));
}

int appendBytes(GifFileType *gif, const GifByteType *bytes, int count) {
  auto &encoded = *static_cast<std::vector<GifByteType> *>(gif->UserData);
  encoded.insert(encoded.end(), bytes, bytes + count);
  return count;
}

} // namespace

void writePng(File &file, const Image &image) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::vector<std::byte> encoded(size);
  if (!png_image_write_to_memory(&png, encoded.data(), &size, 0, image.pixels.data(), 0, nullptr))
    throw std::runtime_error(std::string("cannot encode the preview as a PNG: ") + png.message);
  file.write(std::span(encoded).first(size));
}

void writeGif(File &file, size_t count, const std::function<Image(size_t)> &paint) {
  constexpr size_t kPaletteSamples = 8;
  std::vector<Image> samples;
  for (size_t index = 0; index < count; index += count / kPaletteSamples + 1)
    samples.push_back(paint(index));
  Palette palette(samples);

  std::vector<GifByteType> encoded;
  const auto close = [](GifFileType *gif) { EGifCloseFile(gif, nullptr); };
  std::unique_ptr<GifFileType, decltype(close)> gif(EGifOpen(&encoded, appendBytes, nullptr));
  if (!gif)
    throw std::bad_alloc();
  EGifSetGifVersion(gif.get(), true);
  const ColorMapObject colors{Palette::kSize, 8, false, palette.colors.data()};
  checkGif(EGifPutScreenDesc(gif.get(), samples[0].width, samples[0].height, 8, 0, &colors));
  putLoopForever(gif.get());
  for (size_t index = 0; index < count; ++index)
    putPicture(gif.get(), paint(index), palette,
               index + 1 < count ? kFrameCentiseconds : kLastFrameCentiseconds);
  gif.reset();
  file.write(std::as_bytes(std::span(encoded)));
}

} // namespace mote::io
