add_library(MoteLsp STATIC Server.cpp)
target_link_libraries(MoteLsp PUBLIC MoteDriver)
