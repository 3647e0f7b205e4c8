add_executable(mote-opt Main.cpp)
target_link_libraries(mote-opt PRIVATE MotePipeline)
