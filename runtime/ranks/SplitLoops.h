// Runs a parallel loop on several ranks: fetches what it reads, runs this rank's tasks, and then makes one
// exchange of all that they have for others.
#pragma once

#include "runtime/cpu/LoopRunner.h"
#include "runtime/ranks/Deliveries.h"
#include "runtime/ranks/LoopNeeds.h"
#include "runtime/ranks/Replica.h"
#include "runtime/ranks/SharedEvents.h"
#include "runtime/ranks/Territories.h"

namespace mote::runtime {

class SplitLoops final : public LoopRunner {
public:
  SplitLoops(Life &life, World &world, std::span<CpuWorker> workers, Scatters &scatters,
             const SplitGrids &grids, Territories &territories);

  void run(const LoopCall &call, Outcome &outcome) override;
  /// Must come before a grid is made anew.
  void forgetNeeds();

private:
  enum class Section : uint8_t { Patch, Parcel, Cells, Particles, Keys };
  /// Summed over the ranks.
  struct Tally {
    uint64_t piledTasks, parcels, parcelsWithItems, events, failures, misses;
  };

  void conformGrids(const abi::Loop &loop);
  void rememberReplicas(const abi::Loop &loop);
  void runTasks(const Run &run, const TaskPlan &plan);
  Message &open(int rank, Section section);
  void sendOutputs(const Run &run, const TaskPlan &plan, LoopNeeds &needs);
  void takeMail(const abi::Loop &loop, const LoopNeeds &needs);
  void apply(const Run &run, const Tally &tally);

  Life &life;
  const SplitGrids &grids;
  Territories &territories;
  std::vector<std::unique_ptr<LoopNeeds>> needsOfLoops;
  Deliveries deliveries;
  SharedEvents events;
  std::vector<Replica> replicas;
  std::vector<int> storedSets;
  std::vector<TaskOutput> taskOutputs;
  Mail mail;
  Message toAllOthers;
};

} // namespace mote::runtime
