#include "runtime/output/Film.h"

#include <algorithm>

namespace mote::io {

static int pictureRank(std::span<const Subject> subjects) {
  size_t rank = 0;
  for (const Subject &subject : subjects)
    if (subject.isInPicture())
      rank = std::max(rank, rankOf(subject));
  return int(rank);
}

Film::Film(std::span<const Subject> subjects, const FilmOptions &options, runtime::Ranks &ranks)
    : sampler(options, pictureRank(subjects), ranks), up(options.upAxis), field(options.colorField),
      label(field) {
  for (const Subject &subject : subjects) {
    if (!subject.drawn)
      continue;
    names.push_back(subject.name);
    showsGrid = subject.grid != nullptr;
    if (options.colorField.empty()) {
      field = showsGrid ? std::ranges::find(subject.record->fields, false, &abi::Field::hidden)->name : "v";
      label = showsGrid ? field : "speed";
    }
  }
}

bool Film::shows(const Subject &subject, const abi::Field &some) const {
  const bool placesParticles =
      !subject.grid && (some.name == Layer::kRadiusField || isPosition(*subject.record, some));
  return (subject.drawn && (some.name == field || placesParticles)) ||
         std::ranges::count(subject.obstacles, some.name) > 0;
}

void Film::resume(Reel earlier) {
  const auto fits = [&](const Shot &shot) { return shot.layers.size() == names.size(); };
  if (!earlier.shots.empty() && earlier.framesPerShot > 0 && std::ranges::all_of(earlier.shots, fits))
    taken = std::move(earlier);
}

void Film::add(std::span<const Subject> subjects, std::span<const runtime::Snapshot> snapshots,
               std::string caption) {
  if (std::ranges::none_of(subjects, &Subject::isInPicture))
    return;
  int64_t elements = 1;
  for (size_t index = 0; index < subjects.size(); ++index)
    elements += subjects[index].drawn ? snapshots[index].wholeCount() : 0;
  const double share = double(kMaxDots + 1) / double(elements);

  Shot shot{.caption = std::move(caption)};
  for (size_t index = 0; index < subjects.size(); ++index) {
    const Subject &subject = subjects[index];
    if (subject.drawn && subject.grid)
      std::tie(shot.layers.emplace_back(), shot.cellSides) =
          sampler.cells(*subject.grid, snapshots[index], field);
    else if (subject.drawn)
      shot.layers.push_back(sampler.particles(*subject.record, snapshots[index], field, share));
    for (const std::string &name : subject.obstacles) {
      const auto relief =
          std::make_shared<const Relief>(sampler.relief(*subject.grid, snapshots[index], name));
      const size_t number = shot.obstacles.size();
      const Shot *last = shots().empty() ? nullptr : &shots().back();
      const bool isUnchanged = last && number < last->obstacles.size() && *last->obstacles[number] == *relief;
      shot.obstacles.push_back(isUnchanged ? last->obstacles[number] : relief);
    }
  }
  keep(std::move(shot));
}

void Film::keep(Shot shot) {
  auto &[kept, frames, framesPerShot] = taken;
  // Shot k is frame k * framesPerShot, except that the last is the latest frame.
  if (frames > 0 && (frames - 1) % framesPerShot != 0)
    kept.pop_back();
  if (std::ssize(kept) == kMaxShots) {
    for (size_t index = 1; index < kMaxShots / 2; ++index)
      kept[index] = std::move(kept[2 * index]);
    kept.resize(kMaxShots / 2);
    framesPerShot *= 2;
  }
  kept.push_back(std::move(shot));
  ++frames;
}

} // namespace mote::io
