add_library(MoteAot STATIC Library.cpp)
target_link_libraries(MoteAot PUBLIC MoteDriver)
