#include "runtime/output/Film.h"

#include <algorithm>
#include <cmath>

namespace mote::io {
namespace {

using runtime::FieldData;
using runtime::Snapshot;

/// A scalar's value, or a tensor's length.
float valueOf(const FieldData &data, int64_t element) {
  if (data.field.shape.empty())
    return static_cast<float>(entryAt(data, element));
  const int64_t entries = entryCount(data.field);
  double squares = 0;
  for (int64_t entry = 0; entry < entries; ++entry)
    squares += std::pow(entryAt(data, element * entries + entry), 2);
  return static_cast<float>(std::sqrt(squares));
}

/// A number in [0, 1) for an id, so that every shot samples the same particles, with no pattern in space.
double lotOf(int32_t id) {
  uint32_t bits = id;
  bits = (bits ^ bits >> 16) * 0x85EBCA6BU;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
  return (bits ^ bits >> 16) * 0x1p-32;
}

std::vector<Dot> sampleParticles(const Snapshot &snapshot, const std::string &field, double share) {
  const FieldData &position = *findField(snapshot, "x");
  const FieldData *values = findField(snapshot, field);
  const int64_t axes = entryCount(position.field);
  std::vector<Dot> dots;
  for (int64_t particle = 0; particle < snapshot.count; ++particle) {
    const int32_t id = snapshot.indices[particle];
    if (lotOf(id) >= share)
      continue;
    Dot dot{.value = values ? valueOf(*values, particle) : field == "id" ? static_cast<float>(id) : NAN};
    for (int64_t axis = 0; axis < axes; ++axis)
      dot.at[axis] = static_cast<float>(entryAt(position, particle * axes + axis));
    if (std::ranges::all_of(dot.at, [](float entry) { return std::isfinite(entry); }))
      dots.push_back(dot);
  }
  dots.shrink_to_fit();
  return dots;
}

std::vector<Dot> sampleCells(const abi::Grid &grid, const Snapshot &snapshot, const std::string &field,
                             int64_t stride) {
  const FieldData &values = *findField(snapshot, field);
  std::vector<Dot> dots;
  for (int64_t cell = 0; cell < snapshot.count && std::ssize(dots) < Film::kMaxDots; ++cell) {
    Dot dot{};
    bool sampled = true;
    for (size_t axis = 0; axis < grid.origin.size() && sampled; ++axis) {
      const int64_t index = cellIndex(grid, snapshot, cell, axis);
      sampled = (index - grid.origin[axis]) % stride == 0;
      dot.at[axis] = static_cast<float>(index);
    }
    if (sampled)
      dots.push_back({dot.at, valueOf(values, cell)});
  }
  dots.shrink_to_fit();
  return dots;
}

/// The least stride at which a grid's sample fits in a shot.
int64_t strideFor(const abi::Grid &grid, int64_t cells) {
  for (int64_t stride = 1;; ++stride) {
    int64_t dots = cells;
    for (size_t axis = 0; axis < grid.origin.size(); ++axis)
      dots = grid.levelSides.empty() && cells > 0
                 ? dots / grid.shape[axis] * ((grid.shape[axis] - 1) / stride + 1)
                 : dots / stride;
    if (dots <= Film::kMaxDots)
      return stride;
  }
}

} // namespace

Film::Film(const std::vector<Subject> &subjects, const std::string &colorField)
    : subjects(subjects), field(colorField), label(colorField) {
  for (const Subject &subject : subjects) {
    if (!subject.drawn)
      continue;
    names.push_back(subject.name);
    const std::vector<abi::Field> &fields = subject.record->fields;
    const int64_t rank = subject.grid ? std::ssize(subject.grid->origin)
                                      : entryCount(*std::ranges::find_if(fields, abi::isPosition));
    axes = std::max(axes, static_cast<int>(rank));
    if (colorField.empty()) {
      field = subject.grid ? std::ranges::find(fields, false, &abi::Field::hidden)->name : "v";
      label = subject.grid ? field : "speed";
    }
  }
}

void Film::resume(Reel earlier) {
  const auto fits = [&](const Shot &shot) { return shot.layers.size() == names.size(); };
  if (!earlier.shots.empty() && earlier.framesPerShot > 0 && std::ranges::all_of(earlier.shots, fits))
    taken = std::move(earlier);
}

void Film::add(std::span<const Snapshot> snapshots, std::string caption) {
  if (names.empty())
    return;
  int64_t elements = 1;
  for (size_t index = 0; index < subjects.size(); ++index)
    elements += subjects[index].drawn ? snapshots[index].count : 0;
  const double share = static_cast<double>(kMaxDots + 1) / static_cast<double>(elements);

  Shot shot{.caption = std::move(caption)};
  for (size_t index = 0; index < subjects.size(); ++index) {
    const Subject &subject = subjects[index];
    if (subject.drawn && subject.grid) {
      shot.cellsPerDot = strideFor(*subject.grid, snapshots[index].count);
      shot.layers.push_back(sampleCells(*subject.grid, snapshots[index], field, shot.cellsPerDot));
    } else if (subject.drawn) {
      shot.layers.push_back(sampleParticles(snapshots[index], field, share));
    }
  }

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
