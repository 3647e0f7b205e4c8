#include "compiler/driver/Bitcode.h"

// Unlike `#embed`, `.incbin` tells ccache that the object depends on more than this text.
#define MOTE_INCLUDE(name, path)                                                                             \
  asm(".pushsection .rodata\n.balign 16\n" #name "Start:\n.incbin \"" path "\"\n" #name                      \
      "End:\n.popsection");                                                                                  \
  extern "C" [[gnu::visibility("hidden")]] const char name##Start[], name##End[];                            \
  std::string_view mote::name() { return {name##Start, name##End}; }

MOTE_INCLUDE(helperBitcode, MOTE_BITCODE_FOLDER "/Helpers.bc")
MOTE_INCLUDE(kernelBitcode, MOTE_BITCODE_FOLDER "/Kernels.bc")
MOTE_INCLUDE(rankKernelBitcode, MOTE_BITCODE_FOLDER "/RankKernels.bc")
MOTE_INCLUDE(sortKernelBitcode, MOTE_BITCODE_FOLDER "/SortKernels.bc")
MOTE_INCLUDE(totalKernelBitcode, MOTE_BITCODE_FOLDER "/TotalKernels.bc")
MOTE_INCLUDE(libdeviceBitcode, MOTE_LIBDEVICE)
