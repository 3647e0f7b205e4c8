#include "runtime/formats/Meanings.h"

#include "runtime/formats/Text.h"

#include <algorithm>
#include <unordered_map>

namespace mote::io {

using Shape = Meaning::Shape;

constexpr Meaning kPosition{Shape::Vector, "x position pos coordinate coord point xyz location centre center",
                            "xu yu zu xs ys zs xsu ysu zsu"};
constexpr Meaning kIdentity{Shape::Scalar, "id idp pid identifier"};

namespace {

constexpr Meaning kOthers[] = {
    {Shape::Vector, "velocity velocities vel velo v u", "momentum momenta"},
    {Shape::Scalar, "mass masses massp m"},
    {Shape::Scalar, "density densities dens rho rhop", "", "d"},
    {Shape::Scalar, "pressure press pres p"},
    {Shape::Scalar, "radius radii rad r", "diameter diam", "a d"},
    {Shape::Scalar, "volume vol", "", "V"},
    {Shape::Scalar, "", "temperature temp", "T"},
    {Shape::Any, "", "type kind material mat phase species element mk tag"},
    {Shape::Any, "", "name label group body mol molecule flag"},
    {Shape::Vector, "", "normal nx ny nz", "n N"},
    {Shape::Any, "", "color colour red green blue alpha rgb rgba diffusered diffusegreen diffuseblue"},
    {Shape::Vector, "", "force fx fy fz", "f F"},
    {Shape::Vector, "", "acceleration accel acc ace ax ay az", "a"},
    {Shape::Any, "", "omega spin angularvelocity angmom vorticity vor torque tq", "w"},
    {Shape::Vector, "", "displacement disp", "u"},
    {Shape::Any, "", "stress stresses sigma"},
    {Shape::Any, "", "strain"},
    {Shape::Any, "", "charge q"},
    {Shape::Any, "", "time timestep", "t"},
    {Shape::Any, "", "intensity confidence quality curvature textureu texturev"},
    {Shape::Any, "", "row unnamed index ix iy iz proc procp1 vtkoriginalpointid vtkoriginalindices"}};
/// VTK adds one to each vector.
constexpr Meaning kMagnitude{Shape::Any, "", "magnitude"};

struct Word {
  const Meaning *meaning = nullptr;
  bool isKin = false;
  size_t rank = 0;
};

const std::unordered_map<std::string_view, Word> &dictionary() {
  static const auto words = [] {
    std::unordered_map<std::string_view, Word> all;
    const auto add = [&](const Meaning &meaning) {
      for (const bool isKin : {false, true})
        for (std::string_view rest = isKin ? meaning.kin : meaning.names; !rest.empty();)
          all.emplace(takeWord(rest), Word{&meaning, isKin, all.size()});
    };
    add(kPosition);
    add(kIdentity);
    std::ranges::for_each(kOthers, add);
    return all;
  }();
  return words;
}

const Word *lookUp(std::string_view stem) {
  std::string squeezed(stem);
  std::erase_if(squeezed, [](char c) { return c == '_' || c == '.'; });
  std::string_view word = squeezed;
  for (const std::string_view owner : {"particle", "atom", "point"})
    if (word.starts_with(owner) && word.size() > owner.size() + 1)
      word.remove_prefix(owner.size());
  auto found = dictionary().find(word);
  if (found == dictionary().end() && word.size() > 2 && word.ends_with('s'))
    found = dictionary().find(word.substr(0, word.size() - 1));
  return found == dictionary().end() ? nullptr : &found->second;
}

bool canHold(const abi::Field &field, const Meaning &meaning) {
  const bool isFloat = field.type == abi::Scalar::F32 || field.type == abi::Scalar::F64;
  if (meaning.shape == Shape::Scalar || !isFloat)
    return isFloat && field.shape.empty();
  // In 1-D a velocity may be a scalar, but a scalar `V` is a volume, and `u` an energy.
  return field.shape.empty() ? field.name.size() > 1 || field.name == "v"
                             : field.shape.size() == 1 && field.shape[0] <= 3;
}

} // namespace

std::optional<Sense> senseOfColumn(const Name &name, bool isArray) {
  const std::string_view text = name.folded;
  if (text.size() == 1 && kAxes.find(text) != kAxes.npos && !isArray)
    return Sense{&kPosition, false, {name.folded}};
  // Tables number their rows under an empty name, or under `#`.
  if (text.empty() || text == "#")
    return Sense{lookUp("row")->meaning, true};
  if (text.find("magnitude") != text.npos)
    return Sense{&kMagnitude, true};
  for (const auto &[stem, subscripts] : name.splits()) {
    const Word *word = lookUp(stem);
    if (!word)
      continue;
    const bool hasEntries = isArray || !subscripts.empty();
    const bool isLetter = stem.size() == 1;
    const bool fits = word->isKin ? !(isLetter && hasEntries)
                      : word->meaning->shape == Shape::Scalar
                          ? !hasEntries
                          : subscripts.size() <= 1 && (hasEntries || !isLetter);
    if (fits)
      return Sense{word->meaning, word->isKin, subscripts};
  }
  // As in Fluent's `x-velocity`, CFX's `Velocity u` and STAR-CCM+'s `Velocity[i]`.
  for (size_t axis = 0; axis < kAxes.size() && text.size() > 3; ++axis) {
    const std::string afterBlank{'_', "uvw"[axis]}, inBrackets{'[', "ijk"[axis], ']'};
    const Word *word = text.ends_with(afterBlank)   ? lookUp(text.substr(0, text.size() - afterBlank.size()))
                       : text.ends_with(inBrackets) ? lookUp(text.substr(0, text.size() - inBrackets.size()))
                       : text[0] == kAxes[axis]     ? lookUp(text.substr(1))
                                                    : nullptr;
    if (word && word->meaning->shape != Shape::Scalar)
      return Sense{word->meaning, word->isKin, {std::string(1, kAxes[axis])}};
  }
  return std::nullopt;
}

const abi::Field *holderOf(const Meaning &meaning, std::span<const abi::Field> fields) {
  const abi::Field *holder = nullptr;
  std::pair<size_t, bool> best;
  for (const abi::Field &field : fields) {
    const std::string lower = lowercase(field.name);
    const Word *word = lookUp(lower);
    if (!word || word->meaning != &meaning || word->isKin || !canHold(field, meaning))
      continue;
    if (const std::pair rank(word->rank, lower != field.name); !holder || rank < best) {
      holder = &field;
      best = rank;
    }
  }
  return holder;
}

bool hintsAt(const abi::Field &field, const Meaning &meaning) {
  // A matrix `F` is no force, and a scalar `n` no normal.
  const bool hasShape = meaning.shape == Shape::Any || field.shape.size() == (meaning.shape == Shape::Vector);
  for (std::string_view rest = hasShape ? meaning.symbols : ""; !rest.empty();)
    if (takeWord(rest) == field.name)
      return true;
  std::string spaced = field.name;
  std::ranges::replace(spaced, '_', ' ');
  const auto means = [&](std::string_view part) {
    const Name name(part);
    return std::ranges::any_of(name.splits(), [&](const Name::Split &split) {
      const Word *word = lookUp(split.stem);
      return word && word->meaning == &meaning;
    });
  };
  for (std::string_view rest = spaced; !rest.empty();)
    if (const std::string_view part = takeWord(rest); part.size() > 1 && means(part))
      return true;
  return means(field.name);
}

} // namespace mote::io
