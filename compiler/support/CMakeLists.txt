add_library(MoteSupport STATIC Diagnostics.cpp Source.cpp)
target_link_libraries(MoteSupport PUBLIC LLVM fmt::fmt)
