target_sources(MoteIo PRIVATE Formats.cpp)
