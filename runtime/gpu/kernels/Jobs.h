// What the runtime's own kernels are written with. This is device code.
#pragma once

#include "runtime/gpu/kernels/Common.h"
#include "runtime/gpu/kernels/Kernels.h"

#define MOTE_KERNEL extern "C" [[clang::nvptx_kernel, gnu::flatten]] void

namespace mote::abi::gpu {

extern "C" uint64_t [[clang::address_space(3)]] mote_shared[];

inline int blockCount() { return __nvvm_read_ptx_sreg_nctaid_x(); }
/// It also orders the block's accesses to global memory.
inline void barrier() { __syncthreads(); }

/// A job that has some says how much in its `kSharedBytes`.
template <class T>
T &sharedMemory() {
  return *(T *)mote_shared; // NOLINT: only this cast changes the address space.
}

/// A dense grid is one block.
inline int64_t slotOfBlock(const GridView &grid, int64_t number) {
  return grid.slots ? grid.slots[number] : number;
}

template <class Visit>
void forEach(int64_t count, Visit visit) {
  const int64_t threads = int64_t{blockCount()} * kBlockThreads;
  for (int64_t item = int64_t{blockNumber()} * kBlockThreads + threadNumber(); item < count; item += threads)
    visit(item);
}

template <class T>
T &at(char *base, int64_t offset) {
  return *reinterpret_cast<T *>(base + offset);
}

inline int64_t offsetOf(const SetStorage &set, int64_t slot, ColumnShape column) {
  return particleOffset(set.recordBytes, slot, column.offset, column.size);
}

inline uint64_t read(const SetStorage &set, int64_t slot, ColumnShape column) {
  const int64_t offset = offsetOf(set, slot, column);
  return column.size == 4 ? at<uint32_t>(set.data, offset) : at<uint64_t>(set.data, offset);
}

inline void write(char *base, int64_t offset, int size, uint64_t bits) {
  if (size == 4)
    at<uint32_t>(base, offset) = uint32_t(bits);
  else
    at<uint64_t>(base, offset) = bits;
}

} // namespace mote::abi::gpu
