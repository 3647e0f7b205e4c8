add_library(MoteSema STATIC
  Accesses.cpp Arithmetic.cpp Builder.cpp Builtins.cpp Calls.cpp Declarations.cpp Derivatives.cpp Elimination.cpp Evaluator.cpp
  Expressions.cpp Fold.cpp Formulas.cpp Grids.cpp IndexAnalysis.cpp IterationOrder.cpp Loops.cpp Magnitudes.cpp
  MathBuiltins.cpp MessageBuiltins.cpp Modules.cpp Owners.cpp ParallelRules.cpp Place.cpp PrivateRegions.cpp
  Rules.cpp StateBuiltins.cpp Statements.cpp TableBuiltins.cpp Tensor.cpp Value.cpp WideTensors.cpp)
target_link_libraries(MoteSema PUBLIC MoteSyntax PRIVATE MoteAbi MoteStandardModules)
target_precompile_headers(MoteSema PRIVATE Elaborator.h)
target_compile_options(MoteSema PRIVATE -fpch-instantiate-templates "SHELL:-Xclang -fno-pch-timestamp")
