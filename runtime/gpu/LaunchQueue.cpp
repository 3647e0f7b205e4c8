#include "runtime/gpu/LaunchQueue.h"

#include <ranges>
#include <utility>

namespace mote::runtime::gpu {

/// A graph costs about as much to launch as two kernels, and as much to make as a hundred.
static constexpr size_t kLeastNodes = 4, kMostNodes = 96, kMostSequences = 256;
static constexpr int kSubmissionsBeforeGraph = 3;

bool LaunchQueue::add(Launch launch) {
  held.push_back(std::move(launch));
  return !driver.replay || held.size() == kMostNodes;
}

Result LaunchQueue::submit(Stream stream) {
  std::vector<Launch> launches = std::exchange(held, {});
  if (launches.size() >= kLeastNodes) {
    const auto all = std::views::transform(launches, &Launch::kernel);
    const std::vector kernels(all.begin(), all.end());
    if (sequences.size() == kMostSequences)
      std::erase_if(sequences, [](const auto &known) { return !known.second.graph; });
    if (sequences.size() < kMostSequences || sequences.contains(kernels))
      if (Sequence &sequence = sequences[kernels];
          sequence.graph || ++sequence.submissions > kSubmissionsBeforeGraph)
        return replay(sequence, launches, stream);
  }
  for (Launch &launch : launches) {
    void *parameter = launch.argument.data();
    if (const Result result = driver.launch(launch.kernel, launch.blocks, 1, 1, launch.threads, 1, 1,
                                            launch.sharedBytes, stream, &parameter, nullptr))
      return result;
  }
  return kSuccess;
}

Result LaunchQueue::replay(Sequence &sequence, std::vector<Launch> &launches, Stream stream) {
  const bool isNew = !sequence.graph;
  Result result = isNew ? driver.createGraph(&sequence.graph, 0) : kSuccess;
  sequence.nodes.resize(launches.size());
  for (size_t number = 0; result == kSuccess && number < launches.size(); ++number) {
    Launch &launch = launches[number];
    void *parameter = launch.argument.data();
    const NodeSettings settings{
        launch.kernel, {launch.blocks, 1, 1}, {launch.threads, 1, 1}, launch.sharedBytes, &parameter};
    Node *const node = &sequence.nodes[number];
    if (isNew)
      result = driver.addNode(node, sequence.graph, number ? node - 1 : nullptr, number ? 1 : 0, &settings);
    else if (launch != sequence.settings.at(number))
      result = driver.changeNode(sequence.replay, *node, &settings);
  }
  sequence.settings = std::move(launches);
  if (isNew && result == kSuccess)
    result = driver.createReplay(&sequence.replay, sequence.graph, 0);
  return result == kSuccess ? driver.replay(sequence.replay, stream) : result;
}

Result LaunchQueue::releaseGraphs() {
  Result result = kSuccess;
  for (const Sequence &sequence : std::views::values(sequences))
    for (const Result released : {sequence.replay ? driver.destroyReplay(sequence.replay) : kSuccess,
                                  sequence.graph ? driver.destroyGraph(sequence.graph) : kSuccess})
      result = result != kSuccess ? result : released;
  sequences.clear();
  return result;
}

} // namespace mote::runtime::gpu
