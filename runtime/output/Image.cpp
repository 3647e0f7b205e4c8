#include "runtime/output/Image.h"

#include <gif_lib.h>
#include <png.h>

#include <algorithm>
#include <deque>
#include <future>
#include <memory>
#include <stdexcept>

namespace mote::io {

/// giflib exports this, but only Debian's copy of its header declares it.
int quantize(unsigned width, unsigned height, int *colorCount, GifByteType *red, GifByteType *green,
             GifByteType *blue, GifByteType *indices, GifColorType *colors) __asm__("GifQuantizeBuffer");

namespace {

constexpr int kFrameCentiseconds = 4, kLastFrameCentiseconds = 100;

void checkGif(int status) {
  if (status == GIF_ERROR)
    throw std::runtime_error("cannot encode the preview as a GIF");
}

/// One palette for the whole animation, since colours that changed from picture to picture would flicker.
class Palette {
public:
  static constexpr int kSize = 256, kBackdrop = kSize - 1;

  explicit Palette(const std::vector<Image> &samples) : nearest(size_t{1} << 3 * kBits, -1) {
    // The backdrop is kept exact, and left out of the count, where it would crowd out the other colours.
    const Color backdrop = samples.front().pixels.front();
    std::array<std::vector<GifByteType>, 3> channels{{{0}, {0}, {0}}};
    std::vector<Tally> tallies(nearest.size());
    for (const Image &image : samples) {
      for (const Color &color : image.pixels) {
        if (color == backdrop)
          continue;
        tallies[cellOf(color)] = {color, tallies[cellOf(color)].pixels + 1};
        for (int channel = 0; channel < 3; ++channel)
          channels[channel].push_back(color[channel]);
      }
    }
    std::vector<GifByteType> unused(channels[0].size());
    int count = kBackdrop;
    checkGif(quantize(unused.size(), 1, &count, channels[0].data(), channels[1].data(), channels[2].data(),
                      unused.data(), colors.data()));
    colors[kBackdrop] = {backdrop[0], backdrop[1], backdrop[2]};
    nearest[cellOf(backdrop)] = kBackdrop;
    std::erase_if(tallies, [](const Tally &tally) { return tally.pixels == 0; });
    for (int round = 0; round < kRefinements; ++round)
      refine(tallies);
  }

  GifByteType indexOf(Color color) {
    int16_t &index = nearest[cellOf(color)];
    if (index < 0)
      index = search(color);
    return index;
  }

  std::array<GifColorType, kSize> colors{};

private:
  static constexpr int kBits = 6, kRefinements = 8;

  struct Tally {
    Color color{};
    int pixels = 0;
  };

  static int cellOf(Color color) {
    int cell = 0;
    for (const int channel : color)
      cell = cell << kBits | channel >> (8 - kBits);
    return cell;
  }

  GifByteType search(Color color) const {
    const auto distance = [&](const GifColorType &other) {
      const int red = other.Red - color[0], green = other.Green - color[1], blue = other.Blue - color[2];
      return red * red + green * green + blue * blue;
    };
    return std::ranges::min_element(colors, {}, distance) - colors.begin();
  }

  /// Moves each entry to the mean of the pixels that take it. giflib's own choice leaves visible bands.
  void refine(const std::vector<Tally> &tallies) {
    std::array<std::array<int64_t, 3>, kSize> sums{};
    std::array<int64_t, kSize> counts{};
    for (const auto &[color, pixels] : tallies) {
      const int index = search(color);
      counts[index] += pixels;
      for (int channel = 0; channel < 3; ++channel)
        sums[index][channel] += int64_t{pixels} * color[channel];
    }
    for (int index = 0; index < kBackdrop; ++index) {
      const auto mean = [&](int channel) {
        return static_cast<GifByteType>(sums[index][channel] / counts[index]);
      };
      if (counts[index] > 0)
        colors[index] = {mean(0), mean(1), mean(2)};
    }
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

std::vector<std::byte> encodePng(const Image &image) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::vector<std::byte> encoded(size);
  if (!png_image_write_to_memory(&png, encoded.data(), &size, 0, image.pixels.data(), 0, nullptr))
    throw std::runtime_error(std::string("cannot encode the preview as a PNG: ") + png.message);
  encoded.resize(size);
  return encoded;
}

void writePng(const std::filesystem::path &path, const Image &image) {
  writeAtomically(path, [&](File &file) { file.write(encodePng(image)); });
}

void writeGif(File &file, size_t count, const std::function<Image(size_t)> &paint) {
  constexpr size_t kPaletteSamples = 8, kPaintingThreads = 8;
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
  std::deque<std::future<Image>> painting;
  for (size_t index = 0; index < count; ++index) {
    while (painting.size() < kPaintingThreads && index + painting.size() < count)
      painting.push_back(std::async(std::launch::async, paint, index + painting.size()));
    putPicture(gif.get(), painting.front().get(), palette,
               index + 1 < count ? kFrameCentiseconds : kLastFrameCentiseconds);
    painting.pop_front();
  }
  gif.reset();
  file.write(std::as_bytes(std::span(encoded)));
}

} // namespace mote::io
