#include "tools/mote/verify/StateComparison.h"

#include "compiler/transforms/instrumentation/Names.h"
#include "runtime/base/Box.h"
#include "runtime/base/Scalars.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace mote::tool {
namespace {

using runtime::FieldData;
using runtime::Snapshot;

constexpr int64_t kAbsent = -1;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();
/// For the last rounding of a result, which the perturbed builds may all do alike.
constexpr double kOwnEpsilons = 8;
/// Among billions of values, the noise in some cancels by chance. So each may also err by this share of the
/// noise that all but the noisiest 1% of its field stay below. That is still 8 times what rounding does.
constexpr double kFieldNoiseShare = 1.0 / 8, kFieldNoiseQuantile = 0.99;

/// The elements that the optimized or the plain build has, in order, and where each lies in a snapshot.
class Elements {
public:
  Elements(const abi::OwnerView &part, const StateVersions &versions)
      : part(part), rank(part.grid ? part.grid->origin.size() : 1),
        listed(part.grid ? part.grid->isSparse() : part.id.isSet()), count(versions.plain.count) {
    if (!listed)
      return;
    std::ranges::set_union(keysOf(versions.optimized), keysOf(versions.plain), std::back_inserter(keys));
    count = std::ssize(keys);
  }

  int64_t size() const { return count; }

  std::vector<int64_t> rowsIn(const Snapshot &snapshot) const {
    std::vector<int64_t> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    if (!listed)
      return rows;
    const std::vector<Key> own = keysOf(snapshot);
    int64_t next = 0;
    for (int64_t element = 0; element < count; ++element) {
      while (next < std::ssize(own) && own[next] < keys[element])
        ++next;
      rows[element] = next < std::ssize(own) && own[next] == keys[element] ? next : kAbsent;
    }
    return rows;
  }

  std::string name(int64_t element) const {
    return listed ? runtime::nameElement(part, {1, {keys[element].begin(), keys[element].begin() + rank}}, 0)
                  : runtime::nameElement(part, {}, element);
  }

private:
  using Key = runtime::Index;

  std::vector<Key> keysOf(const Snapshot &snapshot) const {
    std::vector<Key> all(snapshot.count);
    for (size_t row = 0; row < all.size(); ++row)
      std::copy_n(&snapshot.indices[row * rank], rank, all[row].begin());
    return all;
  }

  const abi::OwnerView &part;
  size_t rank;
  bool listed;
  int64_t count;
  std::vector<Key> keys;
};

/// One build's values of a field. An inactive cell reads as zero.
template <class T>
struct Values {
  const FieldData *data;
  const std::vector<int64_t> &rows;
  int64_t entries;

  T at(int64_t element, int64_t entry) const {
    const int64_t row = rows[element];
    return row == kAbsent ? T() : runtime::load<T>(&data->bytes[(row * entries + entry) * sizeof(T)]);
  }
};

/// Reassociation may turn an infinity into a NaN.
template <class T>
double distance(T left, T right) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isfinite(left) && std::isfinite(right))
      return std::abs(double(left) - double(right));
    if (!std::isfinite(left) && !std::isfinite(right) && !(left == -right))
      return 0;
  }
  return left == right ? 0 : kUnbounded;
}

double typicalNoise(std::vector<double> noise) {
  std::erase_if(noise, [](double value) { return value == 0 || value == kUnbounded; });
  if (noise.empty())
    return 0;
  const auto chosen = noise.begin() + int64_t(kFieldNoiseQuantile * double(noise.size() - 1));
  std::ranges::nth_element(noise, chosen);
  return *chosen;
}

class Comparison {
public:
  Comparison(const abi::OwnerView &part, const StateVersions &versions, Tally &tally)
      : part(part), versions(versions), tally(tally), elements(part, versions),
        optimizedRows(elements.rowsIn(versions.optimized)), plainRows(elements.rowsIn(versions.plain)) {
    for (const Snapshot &snapshot : versions.perturbed)
      perturbedRows.push_back(elements.rowsIn(snapshot));
  }

  std::vector<Difference> run() && {
    compareElements();
    for (const FieldData &data : versions.optimized.fields)
      if (findField(versions.plain, data.field.name))
        runtime::withType(data.field.type, [&]<class T>(T) { compareField<T>(data); });
    return std::move(differences);
  }

private:
  /// Without a flag per cell, builds may differ in which cells of zeros are active.
  bool knowsItsElements() const { return !part.grid || part.grid->activeColumn >= 0; }
  bool isShared(int64_t element) const {
    return optimizedRows[element] != kAbsent && plainRows[element] != kAbsent;
  }

  void compareElements() {
    const auto isLikePlain = [&](const Snapshot &other) { return other.indices == versions.plain.indices; };
    if (!knowsItsElements() || isLikePlain(versions.optimized) ||
        !std::ranges::all_of(versions.perturbed, isLikePlain))
      return;
    int64_t element = 0;
    while (isShared(element))
      ++element;
    const auto presence = [&](int64_t row) { return row == kAbsent ? "absent" : "present"; };
    differences.push_back({.subject = fmt::format("{} of `{}`", elements.name(element), part.name),
                           .optimized = presence(optimizedRows[element]),
                           .plain = presence(plainRows[element]),
                           .owner = part.name});
  }

  /// How far the perturbed builds are from the plain one, per element and entry. An integer that any of them
  /// changes hangs on a rounding, so it may be anything.
  template <class T>
  std::vector<double> measureNoise(const std::string &field, const Values<T> &plain) const {
    std::vector<double> noise(elements.size() * plain.entries);
    for (size_t build = 0; build < perturbedRows.size(); ++build) {
      const Values<T> perturbed{findField(versions.perturbed[build], field), perturbedRows[build],
                                plain.entries};
      double *widest = noise.data();
      for (int64_t element = 0; element < elements.size(); ++element) {
        const bool lacks = !part.grid && perturbed.rows[element] == kAbsent;
        for (int64_t entry = 0; entry < plain.entries; ++entry, ++widest)
          *widest = lacks
                        ? kUnbounded
                        : std::max(*widest, distance(perturbed.at(element, entry), plain.at(element, entry)));
      }
    }
    return noise;
  }

  /// Bounds the error of the additions that made a value, in epsilons. Each of a scatter's n additions errs
  /// by up to half an epsilon of a partial sum, in either build.
  double roundingsOf(const FieldData *terms, int64_t element, int64_t entry, double size) const {
    if (!terms)
      return kOwnEpsilons * size;
    const Values<double> counted{terms, perturbedRows.front(), 2 * terms->field.shape.front()};
    return kOwnEpsilons * size + counted.at(element, 2 * entry) * (counted.at(element, 2 * entry + 1) + size);
  }

  template <class T>
  void compareField(const FieldData &data) {
    const abi::Field &field = data.field;
    const int64_t entries =
        std::reduce(field.shape.begin(), field.shape.end(), int64_t{1}, std::multiplies());
    const Values<T> optimized{&data, optimizedRows, entries};
    const Values<T> plain{findField(versions.plain, field.name), plainRows, entries};
    tally.compared += elements.size() * entries;
    if (optimizedRows == plainRows && data.bytes == plain.data->bytes)
      return;
    const std::vector<double> noise = measureNoise(field.name, plain);
    const double floor = kFieldNoiseShare * typicalNoise(noise) + double(std::numeric_limits<T>::min());
    const FieldData *terms =
        findField(versions.perturbed.front(), field.name + instrumentation::kTermsSuffix);

    for (int64_t entry = 0; entry < entries; ++entry) {
      const bool isFresh = part.name.empty() || versions.fresh.contains(columnName(field, entry));
      for (int64_t element = 0; element < elements.size(); ++element) {
        const T given = optimized.at(element, entry), expected = plain.at(element, entry);
        const double gap = distance(given, expected);
        if (gap == 0 || (!part.grid && !isShared(element)))
          continue;
        double bound = kNoiseMargin * noise[element * entries + entry];
        if (std::is_floating_point_v<T> && std::isfinite(expected))
          bound += floor + std::numeric_limits<T>::epsilon() *
                               roundingsOf(terms, element, entry, std::abs(double(expected)));
        if (gap > bound) {
          report(field, element, entry, spell(field, given), spell(field, expected), bound);
          break;
        }
        tally.unequal += isFresh;
        if (isFresh && bound < kUnbounded)
          tally.closestCall = std::max(tally.closestCall, gap / bound);
      }
    }
  }

  template <class T>
  static std::string spell(const abi::Field &field, T value) {
    return field.type == abi::Scalar::Bool ? fmt::to_string(value != 0) : fmt::to_string(value);
  }

  std::string columnName(const abi::Field &field, int64_t entry) const {
    return abi::nameEntry(qualifiedName(part, field), field.shape, entry);
  }

  void report(const abi::Field &field, int64_t element, int64_t entry, std::string given,
              std::string expected, double bound) {
    const std::string column = columnName(field, entry);
    const std::string of = part.name.empty() ? "" : " of " + elements.name(element);
    differences.push_back(
        {fmt::format("`{}`{}", column, of), std::move(given), std::move(expected), bound, column});
  }

  const abi::OwnerView &part;
  const StateVersions &versions;
  Tally &tally;
  Elements elements;
  std::vector<int64_t> optimizedRows, plainRows;
  std::vector<std::vector<int64_t>> perturbedRows;
  std::vector<Difference> differences;
};

} // namespace

std::vector<Difference> compareState(const abi::OwnerView &part, const StateVersions &versions,
                                     Tally &tally) {
  return Comparison(part, versions, tally).run();
}

std::string qualifiedName(const abi::OwnerView &part, const abi::Field &field) {
  return part.name.empty() ? field.name : part.name + "." + field.name;
}

} // namespace mote::tool
