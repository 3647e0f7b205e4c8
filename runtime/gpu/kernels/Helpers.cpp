// The functions that generated kernels call. All are inlined, so an argument such as `rank` is a constant.
#include "runtime/gpu/kernels/Common.h"

namespace mote::abi::gpu {
namespace {

bool comesFirst(uint64_t rank, const uint64_t *event, uint64_t otherRank, const uint64_t *other) {
  if (rank != otherRank)
    return rank < otherRank;
  for (int word = 1; word < kEventHeaderWords; ++word)
    if (event[word] != other[word])
      return int64_t(event[word]) < int64_t(other[word]);
  return false;
}

/// Errs towards true, by more than the rounding of the exact test of each candidate.
template <class Real>
bool mayReach(const Real *box, int rank, const Query<Real> &query) {
  constexpr Real kSlack = 8 * (sizeof(Real) == 4 ? __FLT_EPSILON__ : __DBL_EPSILON__);
  const auto size = [](Real value) { return __builtin_elementwise_abs(value); };
  if (box[0] > box[rank])
    return false;
  Real square = 0;
  for (int axis = 0; axis < rank; ++axis) {
    const Real low = box[axis], high = box[rank + axis], at = query.at[axis], period = query.period[axis];
    Real gap = greater(low - at, at - high);
    if (period != 0) {
      const Real offset = at - (low / 2 + high / 2);
      gap = size(offset - period * __builtin_elementwise_roundeven(offset / period)) - (high / 2 - low / 2) -
            kSlack * (size(at) + size(low) + size(high) + period);
    }
    square += gap > 0 ? gap * gap : 0;
  }
  return square <= query.radius * query.radius * (1 + kSlack);
}

/// The node that follows all of this one's descendants, or 0.
uint32_t skip(uint32_t node) {
  node = (node + 1) >> __builtin_ctz(node + 1);
  return node == 1 ? 0 : node;
}

template <class Real>
uint32_t nextLeaf(const SearchView &search, int rank, uint32_t previous, const Query<Real> &query) {
  uint32_t node = previous ? skip(previous) : 1;
  while (node) {
    if (!mayReach(reinterpret_cast<const Real *>(search.boxes) + int64_t{node} * 2 * rank, rank, query))
      node = skip(node);
    else if (node < search.leaves)
      node *= 2;
    else
      break;
  }
  return node;
}

} // namespace

extern "C" {

int32_t moteMayRun(const Launch *launch) { return mayRun(*launch->status, launch->number); }

uint64_t moteFirstFailure(const Launch *launch) {
  return __atomic_load_n(&launch->status->firstFailure, __ATOMIC_RELAXED);
}

/// Keeps the event in the thread's slot if it comes first there. The host compares the slots.
void moteFail(const Launch *launch, int64_t thread, uint64_t rank, const uint64_t *event) {
  if (reportFailure(*launch->status, launch->number, rank) < rank)
    return;
  auto *slot = reinterpret_cast<FailureSlot *>(
      launch->failures + thread * (sizeof(FailureSlot) + launch->failureWords * sizeof(uint64_t)));
  auto *kept = reinterpret_cast<uint64_t *>(slot + 1);
  if (slot->used && !comesFirst(rank, event, slot->rank, kept))
    return;
  slot->used = 1;
  slot->rank = rank;
#pragma nounroll
  for (int64_t word = 0; word < launch->failureWords; ++word)
    kept[word] = event[word];
}

/// Gives the position of some words in the log, or -1 if it is full.
int64_t moteReserveLog(const Launch *launch, uint64_t words) {
  const uint64_t first = __atomic_fetch_add(&launch->status->logWords, words, __ATOMIC_RELAXED);
  return first + words <= launch->logCapacity ? int64_t(first) : -1;
}

int32_t moteFindSlot(const SetView *set, int64_t id) { return findSlot(*set, id); }

int32_t moteFindBlock(const GridView *grid, int32_t a, int32_t b, int32_t c, int32_t d) {
  return findBlock(*grid, {{a, b, c, d}});
}

int32_t moteActivateBlock(const Launch *launch, const GridView *grid, int32_t a, int32_t b, int32_t c,
                          int32_t d) {
  return activateBlock(*grid, {{a, b, c, d}}, *launch->status);
}

/// The leaf after `previous`, or the first if that is 0, whose box may be in range. Gives 0 after the last.
uint32_t moteNextLeafF32(const SearchView *search, int32_t rank, uint32_t previous,
                         const Query<float> *query) {
  return nextLeaf(*search, rank, previous, *query);
}
uint32_t moteNextLeafF64(const SearchView *search, int32_t rank, uint32_t previous,
                         const Query<double> *query) {
  return nextLeaf(*search, rank, previous, *query);
}

/// The value of the lane `distance` further on, which is undefined if that is not among `lanes`.
uint32_t moteShuffleDown32(uint32_t lanes, uint32_t value, int32_t distance) {
  return __nvvm_shfl_sync_down_i32(lanes, value, distance, kMaxWarpLanes - 1);
}
uint64_t moteShuffleDown64(uint32_t lanes, uint64_t value, int32_t distance) {
  const uint64_t high = moteShuffleDown32(lanes, value >> 32, distance);
  return high << 32 | moteShuffleDown32(lanes, uint32_t(value), distance);
}

int32_t moteLaneNumber() { return __nvvm_read_ptx_sreg_laneid(); }
/// For SPIR-V this is not linked, and the device is asked.
int32_t moteWarpLanes() { return kMaxWarpLanes; }

/// Works among whichever lanes happen to be here together. They all get the same `lanes` and `steps`, so they
/// all reach the same shuffles afterwards.
void moteFindRun(uint32_t node, Run *run) {
  const uint32_t lanes = __nvvm_activemask();
  const int lane = moteLaneNumber();
  const bool nextIsSame = moteShuffleDown32(lanes, node, 1) == node;
  const uint32_t joined = __nvvm_vote_ballot_sync(lanes, nextIsSame) & lanes >> 1;
  int32_t steps = 0;
  // A bit stays while all lanes within the next doubling are joined.
#pragma nounroll
  for (uint32_t longer = joined; longer; ++steps)
    longer &= longer >> (1 << steps);
  *run = {lanes, __builtin_ctz(~(joined >> lane)), steps, !(joined << 1 >> lane & 1)};
}

} // extern "C"
} // namespace mote::abi::gpu
