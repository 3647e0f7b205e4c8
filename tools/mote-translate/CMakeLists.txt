add_executable(mote-translate Main.cpp)
target_link_libraries(mote-translate PRIVATE MoteFrontend)
