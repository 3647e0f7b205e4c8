target_sources(MoteTool PRIVATE Lockstep.cpp Reference.cpp StateComparison.cpp TextComparison.cpp Verify.cpp)
