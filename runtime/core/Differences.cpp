#include "runtime/core/Differences.h"

#include "runtime/core/Life.h"

#include <cmath>
#include <random>
#include <ranges>

namespace mote::runtime {

static constexpr std::array kSteps{1e-3, 1e-5, 1e-7, 1e-9, 1e-11};
static constexpr size_t kTrialsPerInput = 2 * kSteps.size();

static double stepOf(size_t trial) { return kSteps[trial % kTrialsPerInput / 2] * (trial % 2 ? 1 : -1); }

Differences::Differences(Life &life, const abi::Reversal &reversal, int64_t call)
    : life(life), inputs(subjectsIn(reversal.inputs)), outputs(subjectsIn(reversal.outputs)),
      slopes{.trace = reversal.trace, .call = call} {
  // The loss is the one output that is hidden.
  for (Subject &output : outputs)
    output.partner = output.field.hidden ? Entries{{{}, 1}} : read(output, abi::kGradSuffix);
  std::tie(loss, slopes.lossSize) = measureLoss();
}

std::vector<Differences::Subject> Differences::subjectsIn(const abi::Parts &parts) const {
  std::vector<Subject> subjects;
  for (const abi::Part &part : parts)
    for (const abi::Field &field : life.description.view(part.owner).record->fields)
      if (std::ranges::count(part.columns, field.firstColumn) > 0)
        subjects.push_back({part.owner, field});
  return subjects;
}

Differences::Entries Differences::entriesOf(const Subject &subject, const Snapshot &snapshot) const {
  const int64_t width = entryCount(subject.field),
                rank = std::ssize(snapshot.indices) / std::max<int64_t>(snapshot.count, 1);
  Entries entries;
  for (int64_t position = 0; position < snapshot.count * width; ++position) {
    const auto element = snapshot.indices.begin() + position / width * rank;
    entries.try_emplace(entries.end(), {{element, element + rank}, rank ? position % width : position},
                        entryAt(snapshot.fields.front(), position));
  }
  return entries;
}

Differences::Entries Differences::read(const Subject &subject, const std::string &suffix) const {
  const Fields &fields = life.description.view(subject.owner).record->fields;
  const auto field = std::ranges::find(fields, subject.field.name + suffix, &abi::Field::name);
  return field == fields.end() ? Entries() : entriesOf(subject, life.read(subject.owner, {*field}).get());
}

std::pair<double, double> Differences::measureLoss() const {
  long double sum = 0, size = 0;
  for (const Subject &output : outputs)
    for (const auto &[place, value] : read(output, ""))
      if (const auto weight = output.partner.find(place);
          weight != output.partner.end() && weight->second != 0) {
        sum += weight->second * value;
        size += std::abs(weight->second * value);
      }
  return {sum, size};
}

void Differences::noteGradient() {
  for (Subject &input : inputs)
    input.partner = read(input, abi::kRunningGradSuffix);
}

void Differences::chooseDirection(Subject &input) {
  input.start = life.read(input.owner, {input.field}).get();
  const Entries values = entriesOf(input, input.start);
  double largest = 0;
  for (const double value : std::views::values(values))
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;

  const std::string &owner = life.description.view(input.owner).name;
  slopes.input = (owner.empty() ? "" : owner + ".") + input.field.name;
  slopes.derivative = slopes.termSize = 0;
  slopes.differences.clear();
  std::minstd_rand random(slopes.call);
  random.discard(1);
  for (const auto &[place, value] : values) {
    // Each entry moves by a share of itself, and so keeps its sign.
    const double share = 2 * double(random()) / double(std::minstd_rand::max()) - 1;
    const double size = !std::isfinite(value) ? 0 : value != 0 ? std::abs(value) : largest > 0 ? largest : 1;
    const double along = input.direction.emplace_back(size * (share + std::copysign(1, share)) / 2);
    if (const auto derivative = input.partner.find(place); derivative != input.partner.end()) {
      slopes.derivative += derivative->second * along;
      slopes.termSize = std::hypot(slopes.termSize, derivative->second * along);
    }
  }
}

void Differences::move(const Subject &input, double step) {
  Snapshot moved = input.start;
  FieldData &data = moved.fields.front();
  withType(data.field.type, [&]<class T>(T) {
    for (size_t position = 0; step != 0 && position < input.direction.size(); ++position)
      store(&data.bytes[position * sizeof(T)],
            T(entryAt(data, int64_t(position)) + step * input.direction[position]));
  });
  const abi::OwnerView owner = life.description.view(input.owner);
  life.write(input.owner, owner.grid ? Incoming::withElements(owner, moved, boundsOf(*owner.grid))
                                     : Incoming(owner, moved));
}

bool Differences::beginTrial() {
  const size_t input = trial / kTrialsPerInput;
  if (trial % kTrialsPerInput == 0) {
    if (input > 0)
      move(inputs[input - 1], 0);
    if (input == inputs.size())
      return false;
    chooseDirection(inputs[input]);
  }
  move(inputs[input], stepOf(trial));
  return true;
}

void Differences::endTrial() {
  const double step = stepOf(trial++), slope = (measureLoss().first - loss) / step;
  if (step < 0)
    slopes.differences.push_back({-step, slope, 0});
  else
    slopes.differences.back().above = slope;
  if (trial % kTrialsPerInput == 0)
    life.setting.options.afterDifferences(slopes);
}

} // namespace mote::runtime
