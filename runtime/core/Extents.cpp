// The members of Life for grids whose shape or spacing is known only at run time.
#include "runtime/base/RunError.h"
#include "runtime/core/Life.h"

#include <fmt/ranges.h>

namespace mote::runtime {

template <class Number>
std::vector<Number> Life::workOut(const std::string &formula, size_t results) {
  static_assert(sizeof(Number) == abi::kSlotBytes);
  const abi::Services services = withCoreServices({});
  HostWorker worker{{.services = &services}};
  connect(worker);
  std::vector<Number> numbers(results);
  setting.require<abi::KernelFunction>(formula)(&worker, nullptr, numbers.data());
  return numbers;
}

abi::OwnerView Life::view(abi::OwnerId owner) {
  abi::OwnerView view = setting.description.view(owner);
  if (!view.grid || (!view.grid->isResizable() && view.grid->spacingFunction.empty()))
    return view;
  const auto grid = std::make_shared<abi::Grid>(description.grids[owner.number]);
  if (!grid->spacingFunction.empty())
    grid->spacing = workOut<double>(grid->spacingFunction, grid->origin.size());
  view.gridAtTheTime = grid;
  view.grid = grid.get();
  return view;
}

void Life::shareExtent(const abi::Grid &grid) {
  if (grid.isResizable())
    store(globals.data() + description.globals.columns[grid.extentColumn].offset, grid.extent());
}

void Life::resize(int number, std::span<const int64_t> origin, std::span<const int64_t> shape) {
  abi::Grid resized = description.grids[number];
  const auto refuse = [&](const char *reason) {
    throw RunError(fmt::format("grid `{}` cannot have the shape [{}] from [{}]: {}", resized.name,
                               fmt::join(shape, ", "), fmt::join(origin, ", "), reason),
                   resized.trace);
  };
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 1 || shape[axis] > kLargestIndex)
      refuse("an axis has from 1 to 2^30 cells");
    if (origin[axis] < -kLargestIndex || origin[axis] > kLargestIndex - shape[axis])
      refuse("no index can be beyond 2^30");
  }
  resized.origin.assign(origin.begin(), origin.end());
  resized.shape.assign(shape.begin(), shape.end());
  if (!resized.isSparse() && !resized.layOutDensely())
    refuse("it is too large to be dense; use `layout = sparse`");
  started->wait();
  description.grids[number] = std::move(resized);
  started->remakeGrid(number);
  shareExtent(description.grids[number]);
}

void Life::followShapeFormulas() {
  for (const auto &[number, formula] : description.shapeFormulas) {
    const abi::Grid &grid = description.grids[number];
    const size_t rank = grid.origin.size();
    const std::vector<int64_t> numbers = workOut<int64_t>(formula, 2 * rank);
    const auto origin = std::span(numbers).first(rank), shape = std::span(numbers).last(rank);
    if (!std::ranges::equal(origin, grid.origin) || !std::ranges::equal(shape, grid.shape))
      resize(number, origin, shape);
  }
}

} // namespace mote::runtime
