#include "runtime/output/Painter.h"
#include "tests/unit/output/Fixtures.h"

#include <gif_lib.h>
#include <png.h>

#include <cmath>

namespace mote::io {
namespace {

using testing::HasSubstr;

/// A film of one set.
struct Filming {
  explicit Filming(int axes) : set(movingSet("dust", axes)) {}

  void add(const std::vector<float> &x, const std::vector<float> &v = {}, const std::string &caption = "") {
    film.add(subjects, std::array{particles(set, x, v)}, caption);
  }

  abi::Set set;
  std::vector<Subject> subjects{
      {{.name = set.name, .record = &set.record}, /*written=*/false, /*drawn=*/true}};
  Film film{subjects, {}};
};

/// 1000 points of the plane, evenly along a diagonal.
std::vector<float> diagonal(float from, float to) {
  std::vector<float> x;
  for (int point = 0; point < 1000; ++point)
    x.insert(x.end(), 2, std::lerp(from, to, static_cast<float>(point) / 999));
  return x;
}

TEST(Film, LongRunIsThinnedEvenlyAndKeepsItsEnds) {
  Filming filming(1);
  for (int frame = 0; frame <= 1003; ++frame)
    filming.add({0}, {}, std::to_string(frame));
  const std::vector<Shot> &shots = filming.film.shots();
  ASSERT_EQ(shots.size(), 127);
  for (size_t shot = 0; shot + 1 < shots.size(); ++shot)
    EXPECT_EQ(shots[shot].caption, std::to_string(8 * shot));
  EXPECT_EQ(shots.back().caption, "1003");
}

TEST(Film, LargeSetIsSampled) {
  Filming filming(1);
  filming.add(std::vector<float>(1'000'000));
  EXPECT_NEAR(filming.film.shots()[0].layers[0].dots.size(), kMaxDots, kMaxDots / 50.0);
}

TEST(Framing, BoxHoldsEveryFrame) {
  Filming filming(2);
  filming.add(diagonal(10, 11));
  filming.add(diagonal(-30, -20));
  EXPECT_THAT(Framing(filming.film).box[0], testing::FieldsAre(-30, 11));
}

TEST(Framing, StraysDoNotShrinkThePicture) {
  Filming filming(2);
  std::vector<float> x = diagonal(10, 12);
  x.insert(x.end(), {1e30F, 11, NAN, 11, 11, -INFINITY});
  filming.add(x);
  EXPECT_LT(Framing(filming.film).box[0].size(), 3);
  EXPECT_THAT(Framing(filming.film).box[1], testing::FieldsAre(10, 12));
}

TEST(Framing, UnitBoxIsUsedOnlyIfMostlyFilled) {
  Filming large(2), small(2);
  large.add(diagonal(0.125, 0.875));
  small.add(diagonal(0.125, 0.25));
  EXPECT_THAT(Framing(large.film).box[0], testing::FieldsAre(0, 1));
  EXPECT_THAT(Framing(small.film).box[0], testing::FieldsAre(0.125, 0.25));
}

TEST(Painter, NearerBallsHideFartherOnes) {
  // Both lie on one line of sight, through the middle of the picture.
  const auto middleWithSpeeds = [](float nearer, float farther) {
    Filming filming(3);
    filming.add({4.532F, 4.226F, 7.849F, -4.532F, -4.226F, -7.849F}, {nearer, 0, 0, farther, 0, 0});
    const Image image = Painter(filming.film, {}).paint(filming.film.shots()[0]);
    return image.pixels[(image.height - 18) / 2 * image.width + image.width / 2];
  };
  EXPECT_GT(middleWithSpeeds(1, 0)[0], 200);
  EXPECT_LT(middleWithSpeeds(0, 1)[0], 50);
}

using Preview = InFolder;

TEST_F(Preview, AnimationHasEveryFrameEvenIfEmptyOrNotFinite) {
  for (const int axes : {1, 2, 3}) {
    const abi::Set set = movingSet("dust", axes);
    std::vector<Frame> frames;
    for (const float entry : {NAN, 0.0F, 3e38F, -3e38F})
      frames.push_back({.snapshots = {particles(set, std::vector(6, entry), std::vector(6, entry))}});
    frames.push_back({.snapshots = {particles(set, {})}});
    record({.sets = {set}}, frames);
    GifFileType *gif = DGifOpenFileName((folder / kAnimationName).c_str(), nullptr);
    ASSERT_NE(gif, nullptr);
    EXPECT_EQ(DGifSlurp(gif), GIF_OK);
    EXPECT_EQ(gif->ImageCount, 5);
    DGifCloseFile(gif, nullptr);
  }
}

TEST_F(Preview, SetsHaveTheirOwnHuesAndYPointsUp) {
  const abi::Set low = movingSet("low", 2), high = movingSet("high", 2);
  record({.sets = {low, high}}, {{.snapshots = {particles(low, {0, 0}), particles(high, {0, 5})}}});
  png_image png{.version = PNG_IMAGE_VERSION};
  ASSERT_TRUE(png_image_begin_read_from_file(&png, (folder / kLastPictureName).c_str()));
  std::vector<Color> pixels(size_t{png.width} * png.height);
  ASSERT_TRUE(png_image_finish_read(&png, nullptr, pixels.data(), 0, nullptr));
  const auto firstOrange =
      std::ranges::find_if(pixels, [](Color color) { return color[0] > color[2] + 100; });
  const auto firstBlue = std::ranges::find_if(pixels, [](Color color) { return color[2] > color[0] + 100; });
  EXPECT_LT((firstOrange - pixels.begin()) / png.width, 20);
  EXPECT_THAT((firstBlue - pixels.begin()) / png.width, testing::AllOf(testing::Ge(560), testing::Le(580)));
}

TEST(Recorder, ColorFieldChoosesWhatIsDrawn) {
  const abi::Description description{
      .sets = {movingSet("dust", 2)},
      .grids = {
          {.name = "g", .record = {.fields = {floatField("heat")}}, .origin = {0, 0}, .shape = {4, 4}}}};
  const auto drawn = [&](const std::string &field) {
    const Recorder recorder(description, {.film = {.colorField = field}});
    return std::ranges::find(recorder.subjects(), true, &Subject::drawn)->name;
  };
  EXPECT_EQ(drawn(""), "dust");
  EXPECT_EQ(drawn("heat"), "g");
  EXPECT_THAT([&] { drawn("heta"); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("heat, id, v, x")));
}

} // namespace
} // namespace mote::io
