target_sources(MoteTool PRIVATE Verify.cpp)
