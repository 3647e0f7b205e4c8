mote_mlir_library(MoteDerivatives
  Activity.cpp AdjointLoop.cpp Backward.cpp Code.cpp ControlFlow.cpp DeadCode.cpp Differentiate.cpp Extremes.cpp Gathers.cpp
  Gradient.cpp InnerDerivatives.cpp IterationBackward.cpp Keeping.cpp Linearity.cpp Locals.cpp Partials.cpp Preparation.cpp
  Recomputation.cpp Refusals.cpp Rules.cpp Segments.cpp SerialBackward.cpp States.cpp Structure.cpp SwapRoles.cpp Tangents.cpp Ties.cpp Weights.cpp
  LINK MoteTransforms)
mote_tablegen(MoteDerivatives Passes.td Passes.h.inc -gen-pass-decls)
