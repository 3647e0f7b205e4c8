target_sources(MoteTool PRIVATE Gradients.cpp Lockstep.cpp Reference.cpp StateComparison.cpp TextComparison.cpp Verify.cpp)
