add_executable(mote-opt Main.cpp)
target_link_libraries(mote-opt PRIVATE MoteDriver)
# A pass plugin calls the dialect and the analyses in the program that loads it.
set_target_properties(mote-opt PROPERTIES ENABLE_EXPORTS ON)
