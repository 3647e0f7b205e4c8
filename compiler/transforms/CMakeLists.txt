mote_mlir_library(MoteTransforms
  BlockLoops.cpp CheckUnique.cpp DelayValues.cpp FactorStencils.cpp FoldConstants.cpp ForwardAccesses.cpp
  FuseLoops.cpp Fusion.cpp GuardLoops.cpp HoistChecks.cpp InlineKernels.cpp KeepCopies.cpp MergeStencils.cpp
  NarrowSearches.cpp Numbering.cpp OrderWalks.cpp PackGathers.cpp Polynomial.cpp PrintAnalyses.cpp SplitStrips.cpp SweepTouched.cpp
  TrackActivity.cpp UnrollLoops.cpp Utilities.cpp Vectorize.cpp VerifyLoops.cpp WidenSums.cpp
  LINK MoteAnalysis)
mote_tablegen(MoteTransforms Passes.td Passes.h.inc -gen-pass-decls)

add_subdirectory(derivatives)
add_subdirectory(instrumentation)
